"""Ties memory to the code that it names."""
