"""What a search has learnt, in a form that processes can exchange and pool."""

from typing import Any, NamedTuple

from latchwork.scheduler.clock import Timing
from latchwork.search.shape import Shape


class Knowledge(NamedTuple):
    """Each part only ever grows. See `Sharing`, `Session` and `Searcher` for their meanings."""

    hot: frozenset[int]
    coarse: frozenset[int]
    on_class: frozenset[str]
    timing: Timing
    exact_waits: bool
    divergences: int
    watched: frozenset[str]
    watching_all: bool
    max_slices: int
    longest: int
    looks: int
    has_choices: bool
    given_up: bool
    gap: str | None
    lasting_change: str | None
    first_shape: Shape | None

    @property
    def basis(self) -> object:
        """A tree that was grown on another basis is worthless."""
        return self.hot, self.coarse, self.on_class, self.timing, self.exact_waits, self.divergences

    def joined(self, other: "Knowledge") -> "Knowledge":
        return Knowledge(*map(_join, self, other))


def _join(first: Any, second: Any) -> Any:
    if isinstance(first, frozenset):
        return first | second
    return max(first, second) if isinstance(first, int) else first or second
