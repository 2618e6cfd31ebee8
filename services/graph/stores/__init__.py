"""Where edges are kept and followed."""
