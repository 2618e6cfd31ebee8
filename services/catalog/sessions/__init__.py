"""Live conversations: what each was given, and how far it uses memory."""
