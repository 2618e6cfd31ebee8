"""The tasks of conversations, their relations and their stuck points."""
