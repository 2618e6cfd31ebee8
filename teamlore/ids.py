"""Identifiers: a prefix and 16 letters or digits."""

import base64
import hashlib
import re
import secrets

_SORTING_ALPHABET = bytes.maketrans(b"0123456789ABCDEFGHIJKLMNOPQRSTUV", b"234567abcdefghijklmnopqrstuvwxyz")


def _digest(parts: tuple[str | bytes, ...]) -> bytes:
    digest = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
        digest.update(len(data).to_bytes(8) + data)
    return digest.digest()


def fingerprint(*parts: str | bytes) -> str:
    return _digest(parts)[:16].hex()


def derived_id(prefix: str, *parts: str | bytes) -> str:
    """The same parts give the same id, which is what makes a repeated write harmless."""
    return f"{prefix}-{base64.b32encode(_digest(parts)[:10]).decode().lower()}"


def is_asset_id(text: str) -> bool:
    return bool(re.fullmatch("ast-[a-z2-7]{16}", text.strip()))


def new_id(prefix: str) -> str:
    return derived_id(prefix, secrets.token_bytes())


def newest_first_id(prefix: str, microseconds: int) -> str:
    """Later ones sort first, so pages by id run newest first and a new row lands beside the last."""
    number = (2**53 - microseconds) << 27 | secrets.randbits(27)
    return f"{prefix}-{base64.b32hexencode(number.to_bytes(10)).translate(_SORTING_ALPHABET).decode()}"


def derived_number(*parts: str | bytes) -> int:
    """A derived id that fits a signed 64-bit column."""
    return int.from_bytes(_digest(parts)[:8]) >> 1


def thread_of(team_id: str, owner_id: str, session: str) -> int:
    """The number that the turns of one person's conversation share."""
    return derived_number(team_id, owner_id, session)
