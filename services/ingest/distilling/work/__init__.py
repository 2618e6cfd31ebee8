"""What tool calls tell: fixes, failed paths and procedures."""
