"""Assets that are made under a name, and read and deleted by a filter."""
