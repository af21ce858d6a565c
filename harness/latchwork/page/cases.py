"""One case as the page shows it. The recorded verdict is left out: the status is the auditor's."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from latchwork_audit import Finding, InputError, Witness
from latchwork_audit.calls import show
from latchwork_audit.evidence.audit import AuditedCase
from latchwork_audit.evidence.schema import Case, Event

from .values import fields, lines, literal, state_data

MAX_EVENTS = 300_000
"""In one trace. Browsers limit how tall a scrolled element may be."""
_WITNESS_WIDTH = 2000


def case_data(audited: AuditedCase, problems: Sequence[Finding]) -> dict[str, Any]:
    case = audited.case
    if max(map(len, case.traces)) > MAX_EVENTS:
        raise InputError(
            f"{case.scenario} on {case.subject}: a page shows at most {MAX_EVENTS:,} events in "
            "one trace; `latchwork audit` can still judge it"
        )
    return {
        **case.model_dump(include={"scenario", "subject", "kind", "control", "failure"}),
        "model": case.model and case.model["name"],
        "status": audited.status,
        "reason": audited.reason,
        "proved": bool(case.search and case.search.claim == "proved"),
        "search": _search(case),
        "problems": [problem.message for problem in problems],
        "findings": [_finding(finding) for finding in audited.findings],
        "traces": [_trace(trace) for trace in case.traces],
    }


def _search(case: Case) -> str:
    if (search := case.search) is None:
        return ""
    runs = f"{search.runs:,} run{'s' * (search.runs != 1)}"
    claim = {
        "proved": f"Proved in {runs}, by the harness's own claim",
        "sampled": f"Only sampled, in {runs}",
        "failed": f"The search stopped after {runs}",
    }[search.claim]
    bounds = ", ".join(f"{key}={value}" for key, value in search.bounds.items())
    return claim + (f": {search.reason}" if search.reason else "") + (bounds and f" ({bounds})")


def _trace(trace: Sequence[Event]) -> list[dict[str, Any]]:
    calls = [event.call for event in trace]
    # In a race, snapshots are not taken in the order of their events.
    snapshots = sorted((event.seen, index) for index, event in enumerate(trace) if event.seen)
    states, previous = {}, None
    for _, index in snapshots:
        states[index] = state_data(trace[index].state, previous)
        previous = trace[index].state
    return [
        {
            "thread": event.thread,
            "op": event.op,
            "request": event.request,
            "args": fields(event.args) if event.args else [],
            "outcome": _outcome(event),
            # The last events to begin before this one returned, and before its snapshot did.
            "until": len(calls) if event.returned is None else bisect_left(calls, event.returned),
            "seen": bisect_left(calls, event.seen[1]) if event.seen else 0,
            "state": states.get(index),
        }
        for index, event in enumerate(trace)
    ]


def _outcome(event: Event) -> str:
    if event.returned is None:
        return "never returned"
    if event.error:
        return f"raised {event.error.type}: {event.error.message}"
    value = "" if event.value is None else literal(event.value)
    return " ".join(filter(None, [event.result, value]))


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "message": finding.message,
        "trace": finding.trace or 0,
        "event": finding.event,
        "revokedBy": finding.revoked_by,
        "overwritten": [
            (name, lines(change["before"]), lines(change["after"]))
            for name, change in (finding.overwritten or {}).items()
        ],
        "witness": finding.witness and _witness(finding.witness),
    }


def _witness(witness: Witness) -> dict[str, Any]:
    calls = witness.calls
    times = sorted({time for call in calls for time in (call.start, call.end) if time is not None})
    return {
        "note": witness.note,
        "omitted": witness.omitted,
        "ticks": len(times),
        "calls": [
            {
                "place": call.place,
                "text": str(call),
                "start": times.index(call.start),
                "end": len(times) - 1 if call.end is None else times.index(call.end),
                "culprit": call is witness.call,
            }
            for call in calls
        ],
        "states": [[show(part, _WITNESS_WIDTH) for part in state] for state in witness.states],
    }
