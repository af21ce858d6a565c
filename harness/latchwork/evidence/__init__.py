"""Writing runs in the format that docs/evidence-format.md defines."""

from .cases import Case, Event, Trace, Verdict, explored_case
from .folder import EvidenceError, Written, check_destination, write_run

__all__ = [
    "Case",
    "Event",
    "EvidenceError",
    "Trace",
    "Verdict",
    "Written",
    "check_destination",
    "explored_case",
    "write_run",
]
