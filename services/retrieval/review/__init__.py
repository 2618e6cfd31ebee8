"""Packs for a diff or a specification."""
