"""What the page says of a run as a whole: the verdict, the problems and the matrix."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from latchwork_audit import Audit
from latchwork_audit.evidence.audit import AuditedCase
from latchwork_audit.evidence.catalogue import SCENARIOS
from latchwork_audit.evidence.folder import MANIFEST

from .cases import case_data
from .values import fields

_DISTRUST = {
    "tampering": "The evidence was tampered with",
    "forgery": "The evidence holds a forgery",
}
_PROBLEMS = {
    "regression": "The run is worse than the baseline",
    "control": "A control did not behave as planned",
    "source": "The sources are not the run's",
}
_PROVENANCE = ("created", "command", "commit", "python", "dependencies")


def overview(audit: Audit, options: Mapping[str, Any]) -> dict[str, Any]:
    by_case = defaultdict(list)
    for problem in audit.problems:
        by_case[problem.scenario, problem.subject].append(problem)
    return {
        "name": str(audit.run.path),
        "verdict": audit.verdict,
        "headline": _headline(audit),
        "distrusted": any(problem.kind in _DISTRUST for problem in audit.problems),
        "problems": [{"kind": problem.kind, "text": str(problem)} for problem in audit.problems],
        "about": fields(_about(audit, options)),
        "tables": _tables(audit.cases),
        "cases": [case_data(audited, by_case[audited.case.name]) for audited in audit.cases],
    }


def unusable(name: str, cause: str) -> dict[str, Any]:
    return {
        "name": name,
        "verdict": "unusable",
        "headline": "The evidence is unusable",
        "distrusted": False,
        "problems": [{"kind": "unusable", "text": cause}],
        "about": [],
        "tables": [],
        "cases": [],
    }


def _headline(audit: Audit) -> str:
    kinds = {problem.kind for problem in audit.problems}
    failed = Counter(audited.status for audited in audit.cases)["failed"]
    news = [text for kind, text in _DISTRUST.items() if kind in kinds]
    news += [f"{_cases(failed)} failed"] if failed else []
    news += [text for kind, text in _PROBLEMS.items() if kind in kinds]
    if audit.verdict == "violation":
        return news[0] if news else "The audit found a problem"
    if audit.verdict == "unknown":
        return f"No failure, but the audit could not judge {_cases(len(audit.undecided))}"
    if audit.baseline:
        return "Nothing is worse than in the baseline"
    return "The evidence is intact, and no real subject fails"


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"


def _about(audit: Audit, options: Mapping[str, Any]) -> dict[str, Any]:
    manifest = json.loads(audit.run.files[MANIFEST])
    return {
        "digest": audit.run.digest,
        "expected digest": options.get("expect_digest") or "none given",
        "sources": "not compared" if options.get("archived") else "compared",
        **({"baseline": str(audit.baseline)} if audit.baseline else {}),
        **{f"{each.group} not run": each.reason for each in audit.run.plan.omitted or []},
        **{key: manifest[key] for key in _PROVENANCE if manifest.get(key)},
    }


def _tables(cases: Sequence[AuditedCase]) -> list[dict[str, Any]]:
    """A table for each catalogue group, and for other scenarios one for each set of subjects.

    So unrelated subjects add no empty columns. A cell lists indexes: a forgery may repeat a case.
    """
    rows: dict[str, dict[str, list[int]]] = {}
    for index, audited in enumerate(cases):
        scenario, subject = audited.case.name
        rows.setdefault(scenario, {}).setdefault(subject, []).append(index)
    groups: dict[str | frozenset[str], list[str]] = {}
    for scenario, row in rows.items():
        key = SCENARIOS[scenario].group if scenario in SCENARIOS else frozenset(row)
        groups.setdefault(key, []).append(scenario)
    tables = []
    for key, scenarios in groups.items():
        subjects = list(dict.fromkeys(subject for name in scenarios for subject in rows[name]))
        tables.append(
            {
                "title": key if isinstance(key, str) else "scenario",
                "subjects": subjects,
                "rows": [
                    {"scenario": name, "cells": [rows[name].get(one, []) for one in subjects]}
                    for name in scenarios
                ],
            }
        )
    return tables
