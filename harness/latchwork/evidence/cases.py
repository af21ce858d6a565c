"""A case, and the records inside it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from typing import TYPE_CHECKING, Any, Literal

from .sources import short_name

if TYPE_CHECKING:
    from latchwork import Result
    from latchwork.report.explanation import Explanation, Line

Event = dict[str, Any]
Trace = list[Event]
Verdict = Literal["pass", "fail"]


@dataclass(frozen=True, kw_only=True)
class Case:
    """One scenario on one subject."""

    scenario: str
    subject: str
    kind: Literal["scripted", "generated", "explored"]
    verdict: Verdict
    control: bool = False
    model: dict[str, Any] | None = None
    events: Trace = field(default_factory=list)
    search: dict[str, Any] | None = None
    others: list[Trace] = field(default_factory=list)
    failure: dict[str, Any] | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "scenario": self.scenario,
            "subject": self.subject,
            "kind": self.kind,
            "control": self.control,
            "model": self.model,
            "verdict": self.verdict,
            "schedule": [thread for thread, _ in groupby(self._turns())],
            "search": self.search,
            "failure": self.failure,
            "events": self.events,
            "others": self.others,
        }

    def _turns(self) -> list[str]:
        if self.model is None and self.failure is not None:
            return [step["thread"] for step in self.failure["steps"]]
        threads = {
            position: event["thread"]
            for event in self.events
            for position in (event["call"], event["return"], *(event["seen"] or ()))
            if position is not None
        }
        return [threads[position] for position in sorted(threads)]


def explored_case(
    scenario: str, subject: str, result: Result, bounds: Mapping[str, float | str | None]
) -> Case:
    """The case, with no model, for any result of `explore`. `bounds` are the search's limits."""
    failure = result.failure
    # JSON has no infinity, and a bound is never a boolean.
    bounds = {
        name: None if bound == inf else int(bound) if isinstance(bound, bool) else bound
        for name, bound in bounds.items()
    }
    return Case(
        scenario=scenario,
        subject=subject,
        kind="explored",
        verdict="fail" if failure else "pass",
        search=search_record(result.verdict, result.schedules, bounds, result.reason),
        failure=failure_record(failure.explanation, failure.token) if failure else None,
    )


def search_record(
    claim: str, runs: int, bounds: Mapping[str, float | str | None], reason: str | None = None
) -> dict[str, Any]:
    why = reason if claim == "sampled" else None
    return {"claim": claim, "runs": runs, "bounds": dict(bounds), "reason": why}


def failure_record(explanation: Explanation, token: str | None = None) -> dict[str, Any]:
    lines = (*explanation.steps, *explanation.where)
    names = {line.file: short_name(line.file) for line in lines if line.file}

    def portable(text: str) -> str:
        for file, name in names.items():
            text = text.replace(file, name)
        return without_addresses(text)

    def record(line: Line) -> dict[str, Any]:
        return {
            "thread": line.thread,
            "file": names.get(line.file),
            "line": line.line or None,
            "source": line.source or None,
            "action": portable(line.action),
            "note": portable(line.note) or None,
        }

    return {
        "kind": explanation.kind,
        "message": portable(explanation.message),
        "token": token,
        "steps": [record(line) for line in explanation.steps],
        "where": [record(line) for line in explanation.where],
        "remarks": [portable(remark) for remark in explanation.remarks],
    }


def without_addresses(text: str) -> str:
    """Addresses in a repr differ from run to run, and evidence must not."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)
