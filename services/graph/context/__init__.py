"""Tells retrieval which code a pack is about."""
