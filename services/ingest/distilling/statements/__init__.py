"""Finds what is worth keeping in what people and models said, with no LLM."""

from teamlore.services.ingest.distilling.model import Finding, Task


def find_statements(task: Task) -> list[Finding]:
    return []
