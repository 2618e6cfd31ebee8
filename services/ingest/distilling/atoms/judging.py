"""Relates atoms, and asks for vectors only where they would change the answer."""

import numpy as np
from numpy.typing import NDArray

from teamlore.claims.relating import Relation, Verdict, relate
from teamlore.claims.wording import Wording
from teamlore.services.ingest.distilling.atoms.atom import Atom
from teamlore.services.ingest.distilling.means import Means
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_FAILED_PATH, STATEMENT_TYPE_FIX

AGREEING = (Relation.SAME, Relation.SAYS_LESS, Relation.SAYS_MORE)
LONGEST_EMBEDDED = 1000
_UNRELATED = Verdict(Relation.UNRELATED)


class Judge:
    def __init__(self) -> None:
        self._vectors: dict[str, NDArray[np.float32]] = {}
        self._wanted: set[str] = set()
        self._has_model = True
        self._wordings: dict[tuple[str, str], Wording] = {}
        self._verdicts: dict[tuple[Wording, Wording], Verdict] = {}

    def verdict(self, earlier: Atom, later: Atom) -> Verdict:
        return self.compare(earlier.asset, later.asset)

    def compare(self, earlier: Asset, later: Asset) -> Verdict:
        pair = self.wording(earlier), self.wording(later)
        if _tells_of_an_error(earlier) or _tells_of_an_error(later):
            # Two remedies for one error are both worth having, and a failed one changes nothing.
            sorts = {(each.statement.type, each.statement.error_signature) for each in (earlier, later)}
            return (
                Verdict(Relation.SAME) if len(sorts) == 1 and pair[0].terms == pair[1].terms else _UNRELATED
            )
        if pair not in self._verdicts:
            verdict = self._relate(*pair)
            if verdict is None:
                return relate(*pair)
            self._verdicts[pair] = verdict
        is_event = earlier.statement.event_date and later.statement.event_date
        verdict = self._verdicts[pair]
        return (
            _UNRELATED
            if is_event and verdict.relation is Relation.CHANGES and not later.statement.amends
            else verdict
        )

    def wording(self, asset: Asset) -> Wording:
        return self._wordings.setdefault((asset.text, asset.title), Wording(asset.text, asset.title))

    async def fetch_vectors(self, means: Means) -> bool:
        """Whether some verdicts were waiting for them, and have to be asked for again."""
        texts, self._wanted = sorted(self._wanted), set()
        if texts and (embedded := await means.embed(texts)):
            self._vectors |= zip(texts, embedded[1], strict=True)
            return True
        self._has_model &= not texts
        return False

    def _relate(self, earlier: Wording, later: Wording) -> Verdict | None:
        """None until it has their vectors."""
        at_best = relate(earlier, later, 1)
        if at_best.relation is Relation.UNRELATED:
            return at_best
        if (unaided := relate(earlier, later)) == at_best or not self._has_model:
            return unaided
        texts = [f"{each.title} {each.text}".strip()[:LONGEST_EMBEDDED] for each in (earlier, later)]
        if missing := set(texts) - self._vectors.keys():
            self._wanted |= missing
            return None
        return relate(earlier, later, float(self._vectors[texts[0]] @ self._vectors[texts[1]]))


def _tells_of_an_error(atom: Asset) -> bool:
    return atom.statement.type in (STATEMENT_TYPE_FIX, STATEMENT_TYPE_FAILED_PATH) and bool(
        atom.statement.error_signature
    )
