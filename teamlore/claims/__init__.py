"""Takes statements apart, and judges whether two disagree. It needs no model."""
