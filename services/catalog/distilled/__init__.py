"""Assets that Teamlore made, which follow their sources."""
