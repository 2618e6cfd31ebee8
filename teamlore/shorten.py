"""Cuts long text to its start and end, where commands and their errors are."""

CUT_MARK = "\n[… cut …]\n"

# Readers cut tool output to this to bound their memory. The stored length is far shorter and is cut
# after redaction, so half a secret at this cut's edge is never kept.
READ_LIMIT = 32_000
# More calls than this go on in a turn of their own.
CALLS_PER_TURN = 25


def shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = (limit - len(CUT_MARK)) // 2
    return text[:half] + CUT_MARK + text[-half:]
