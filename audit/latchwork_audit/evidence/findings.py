"""What an audit finds, as data."""

from typing import Any, NamedTuple

from ..calls import plain, printable
from ..witness import Witness


class Finding(NamedTuple):
    kind: str
    """In a trace: stale-write, violation, error or hang. On the harness's word: failure.
    About the evidence: tampering, source, forgery, control or regression."""
    message: str
    scenario: str | None = None
    subject: str | None = None
    trace: int | None = None
    """0 for the case's `events`, and 1 onwards for its `others`."""
    event: int | None = None
    request: str | None = None
    revoked_by: int | None = None
    """The event that revoked or spent the request of a stale write."""
    overwritten: dict[str, dict[str, Any]] | None = None
    """Each field that a stale write changed, with its value `before` and `after`."""
    witness: Witness | None = None

    def __str__(self) -> str:
        place = [f"{self.scenario} on {self.subject}"] if self.scenario else []
        place += [f"other trace {self.trace}"] if self.trace else []
        place += [f"event {self.event}"] if self.event else []
        return printable(f"{', '.join(place)}: {self.message}" if place else self.message)

    def to_json(self) -> dict[str, Any]:
        witness = self.witness and self.witness.to_json()
        return {**self._asdict(), "overwritten": plain(self.overwritten), "witness": witness}
