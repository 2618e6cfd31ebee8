"""Fetches code from the git URLs that the operator allows."""
