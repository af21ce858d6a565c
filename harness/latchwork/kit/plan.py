"""One planned case: a scenario on a subject, before it has run."""

from collections.abc import Callable
from typing import NamedTuple

from latchwork.evidence import Case, Verdict


class Planned(NamedTuple):
    scenario: str
    subject: str
    run: Callable[[], Case]
    expect: Verdict | None = "pass"
    """A control may be expected to fail. None means that either verdict will do."""
    group: str | None = None
    """Its group of the catalogue, or None for a user's scenario."""

    def is_met_by(self, case: Case) -> bool:
        return self.expect in (None, case.verdict)
