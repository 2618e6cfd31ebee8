"""Errors that a change ended, and changes that did not end them."""

from teamlore.services.ingest.distilling.model import Finding, Task


def find_fixes(task: Task) -> list[Finding]:
    return []
