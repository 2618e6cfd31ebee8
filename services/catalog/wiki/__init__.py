"""Wiki pages as a linked whole."""
