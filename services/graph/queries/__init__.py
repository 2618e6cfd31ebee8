"""Answers questions about a code graph."""
