"""Reads what a Wiki page says about itself and about other pages, and words its standing."""
