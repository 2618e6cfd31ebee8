"""Errors in tool output, and the memory that quotes them. It imports only the standard library."""
