"""Finds the atoms of one owner, team and scope that share words with a text, at a cost that does not grow.

The search index cannot do it, since it lags behind the atoms that were stored a moment ago.
"""

from collections.abc import Collection, Mapping
from itertools import islice

from sqlalchemy import BigInteger, Connection, bindparam, select, union_all

from teamlore import ids
from teamlore.claims.vocabulary import FAMILIES, READ_AS, stem
from teamlore.db.tables.catalog import atom_terms
from teamlore.terms import is_minor, is_unspaced, terms

LONGEST_TEXT = 4000  # a longer note is a document, not a statement
MOST_TERMS = 40  # of one atom
MOST_HOLDERS = 40  # of one term: the latest
_TERMS_AT_ONCE = 16
# So that pnpm finds npm, and 周四 finds 周二.
_FAMILIES = {stem(word): family for word, family in FAMILIES.items()} | {
    word: FAMILIES[meant] for word, meant in READ_AS.items() if is_unspaced(word) and meant in FAMILIES
}

_HOLDERS = union_all(
    *(
        select(
            select(atom_terms)
            .where(atom_terms.c.term == bindparam(f"term_{place}", type_=BigInteger))
            .order_by(atom_terms.c.asset_number.desc())
            .limit(MOST_HOLDERS)
            .subquery()
        )
        for place in range(_TERMS_AT_ONCE)
    )
)


def shelf_of(team_id: str, owner_id: str, scope_id: int, labels: Mapping[str, str]) -> str:
    """Only atoms of one shelf find each other."""
    return ids.fingerprint(
        team_id, owner_id, str(scope_id), *(each for pair in sorted(labels.items()) for each in pair)
    )


def term_keys(shelf: str, text: str) -> list[int]:
    """The first stands for all the words but numbers, and finds a repeat even if each word is common."""
    if len(text) > LONGEST_TEXT:
        return []
    found = dict.fromkeys(
        term for term in terms(text) if not is_minor(term) and not (is_unspaced(term) and len(term) == 1)
    )
    words = " ".join(sorted(term for term in found if not term[0].isdigit()))
    first = list(islice(found, MOST_TERMS))
    sorts = dict.fromkeys(f"one of {_FAMILIES[term]}" for term in first if term in _FAMILIES)
    return [ids.derived_number(shelf, each) for each in (f"all {words}", *first, *sorts)]


def holders_of(connection: Connection, keys: Collection[int]) -> dict[int, list[int]]:
    """The numbers of the atoms that have each key."""
    holders: dict[int, list[int]] = {key: [] for key in keys}
    waiting = iter(holders)
    while some := list(islice(waiting, _TERMS_AT_ONCE)):
        some += [-1] * (_TERMS_AT_ONCE - len(some))
        for key, number in connection.execute(
            _HOLDERS, {f"term_{place}": key for place, key in enumerate(some)}
        ):
            holders[key].append(number)
    return holders
