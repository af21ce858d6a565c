"""The independent auditor. It imports nothing from the harness, the sessions or the scenarios."""

import importlib
from typing import TYPE_CHECKING, Any

from .calls import ANY, BLOCKED, Call, InputError, Raised
from .checker import Limits, Outcome, check
from .model import DEAD_END
from .witness import Witness

if TYPE_CHECKING:
    from .evidence.audit import Audit, audit_run
    from .evidence.findings import Finding
    from .evidence.replay import Judgement, judge_case
    from .recorder import Recorder
    from .traces.files import audit_trace

# Loaded on first use: checking a trace should not wait for pydantic.
_LAZY = {
    "Audit": "evidence.audit",
    "audit_run": "evidence.audit",
    "audit_trace": "traces.files",
    "Recorder": "recorder",
    "Finding": "evidence.findings",
    "Judgement": "evidence.replay",
    "judge_case": "evidence.replay",
}

__all__ = [
    "ANY",
    "BLOCKED",
    "DEAD_END",
    "Audit",
    "Call",
    "Finding",
    "InputError",
    "Judgement",
    "Limits",
    "Outcome",
    "Raised",
    "Recorder",
    "Witness",
    "audit_run",
    "audit_trace",
    "check",
    "judge_case",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
