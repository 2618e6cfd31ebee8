"""Readers that turn reStructuredText, HTML, PDF and Word into Markdown. They run in a worker process."""
