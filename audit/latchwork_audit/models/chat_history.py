"""What a model knows of a chat history that its session may trim as it likes."""

from functools import reduce
from typing import Any, NamedTuple

from ..model import Undecided

Pairs = tuple[tuple[Any, Any], ...]

UNSEEN_PAIRS = 16
"""How many commits since the last snapshot are kept as text. Older ones are kept as a hash."""


class History(NamedTuple):
    pairs: Pairs = ()
    trimmable: bool = False
    """Whether the oldest pairs may have been dropped since the last snapshot."""
    room: int = UNSEEN_PAIRS
    folded: int = 0
    folded_hash: int = 0

    @classmethod
    def seen(cls, pairs: Pairs) -> "History":
        return cls(pairs, False, len(pairs) + UNSEEN_PAIRS)

    def maybe_trimmed(self) -> "History":
        return self if self.trimmable or not self.pairs else History(self.pairs, True, *self[2:])

    def plus(self, pair: tuple[Any, Any]) -> "History":
        pairs, _, room, folded, folded_hash = self
        if len(pairs) < room:
            return History((*pairs, pair), True, room, folded, folded_hash)
        return History((*pairs[1:], pair), True, room, folded + 1, _fold(folded_hash, pairs[0]))

    def could_be(self, shown: Pairs, trimmable: bool = False) -> bool:
        pairs = self.pairs
        if not shown or not (trimmable or self.trimmable):
            return shown == pairs
        older = len(shown) - len(pairs)
        if older <= 0:
            return shown == pairs[-len(shown) :]
        if older > self.folded or shown[older:] != pairs:
            return False
        if older < self.folded:
            raise Undecided(
                f"a trimmed history goes back more than {UNSEEN_PAIRS} commits with no snapshot "
                "between them; log snapshots more often"
            )
        return reduce(_fold, shown[:older], 0) == self.folded_hash


def _fold(so_far: int, pair: tuple[Any, Any]) -> int:
    return hash((so_far, pair))
