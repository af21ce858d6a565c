"""A mapping for a model's state that grows with the trace, and must not be copied at each step."""

from collections.abc import Hashable
from typing import Any, NamedTuple

_WIDTH = 64


class Ledger(NamedTuple):
    """Immutable and hashable. Its entries sit in two levels of buckets, which copies share."""

    digest: int
    buckets: dict[int, dict[int, dict[Hashable, Any]]]

    def __hash__(self) -> int:
        return self.digest

    def get(self, key: Hashable) -> Any:
        outer, inner = _place(key)
        return self.buckets.get(outer, {}).get(inner, {}).get(key)

    def plus(self, key: Hashable, value: Hashable) -> "Ledger":
        outer, inner = _place(key)
        branch = self.buckets.get(outer, {})
        leaf = branch.get(inner, {})
        digest = self.digest ^ hash((key, value)) ^ (hash((key, leaf[key])) if key in leaf else 0)
        return Ledger(digest, self.buckets | {outer: branch | {inner: leaf | {key: value}}})


EMPTY = Ledger(0, {})


def _place(key: Hashable) -> tuple[int, int]:
    return divmod(hash(key) % _WIDTH**2, _WIDTH)
