"""Changes a client's settings, and changes them back."""
