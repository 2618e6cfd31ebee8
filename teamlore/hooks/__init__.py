"""What `teamlore connect` sets up in a client, and what its hooks then run. See docs/connect.md."""
