"""The audit of a whole run, alone or against a baseline."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from ..calls import InputError
from ..checker import DEFAULT_LIMITS, Limits
from .catalogue import SCENARIOS
from .claims import check_case, check_plan
from .findings import Finding
from .folder import RESULTS, Run, check_hashes, check_sources, read_run
from .replay import Judgement, judge
from .schema import Case, Inconsistent


class AuditedCase(NamedTuple):
    case: Case
    status: str
    """sound, caught (a control that failed), failed, known (failed in the baseline too),
    regressed, uncaught, forged, unaudited or undecided."""
    verdict: str
    """The auditor's own: pass, fail or unknown."""
    findings: tuple[Finding, ...] = ()
    """What the replay found in the subject."""
    reason: str = ""

    def to_json(self) -> dict[str, Any]:
        return {
            **self.case.model_dump(include={"scenario", "subject", "kind", "control", "search"}),
            "status": self.status,
            "verdict": self.verdict,
            "reason": self.reason or None,
            "findings": [finding.to_json() for finding in self.findings],
        }


class Audit(NamedTuple):
    run: Run
    cases: list[AuditedCase]
    problems: list[Finding]
    """What is wrong with the evidence itself, with its controls, or against the baseline."""
    baseline: Path | None = None

    @property
    def undecided(self) -> list[AuditedCase]:
        statuses = ("undecided",) if self.baseline else ("undecided", "unaudited")
        return [case for case in self.cases if case.status in statuses]

    @property
    def verdict(self) -> str:
        if self.problems or any(case.status == "failed" for case in self.cases):
            return "violation"
        return "unknown" if self.undecided else "ok"

    def to_json(self) -> dict[str, Any]:
        return {
            "path": str(self.run.path),
            "verdict": self.verdict,
            "digest": self.run.digest,
            "problems": [problem.to_json() for problem in self.problems],
            "omitted": [each.model_dump() for each in self.run.plan.omitted or []],
            "cases": [case.to_json() for case in self.cases],
        }


def audit_run(
    folder: str | PathLike[str],
    *,
    expect_digest: str | None = None,
    sources: Sequence[str | PathLike[str]] = (),
    archived: bool = False,
    baseline: str | PathLike[str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Audit:
    """Judge the evidence in a folder. Raises InputError if it is missing or malformed."""
    run = read_run(Path(folder))
    problems = list(check_hashes(run, expect_digest))
    if not archived:
        problems += check_sources(run, [Path(root) for root in sources])
    problems += check_plan(run.plan, run.cases)
    expected = {planned.name: planned.expect for planned in run.plan.cases}
    cases = []
    for case in run.cases:
        expect = expected.get(case.name, None if case.control else "pass")
        try:
            audited, own = _audit_case(case, expect, limits)
        except InputError as error:
            place = f"{run.path / RESULTS}: {case.scenario} on {case.subject}"
            raise InputError(f"{place}: {error}") from None
        cases.append(audited)
        problems += own
    audit = Audit(run, cases, problems)
    if baseline is None:
        return audit
    return _compare(audit, audit_run(baseline, archived=True, limits=limits))


def _audit_case(
    case: Case, expect: str | None, limits: Limits
) -> tuple[AuditedCase, list[Finding]]:
    try:
        judgement = judge(case, limits)
        lies = list(check_case(case, judgement, expect, limits))
    except Inconsistent as error:
        judgement, lies = Judgement("unknown"), [str(error)]
    verdict, findings, reason, replayed = judgement
    problems = [Finding("forgery", lie, *case.name) for lie in lies]
    if not replayed and case.verdict == "fail" and not findings:
        verdict = "fail"
        findings = (Finding("failure", f"it failed, on the harness's word: {reason}", *case.name),)
    if verdict == "pass" and not any(case.traces):
        verdict, reason, replayed = "unknown", "it has no events", False
    if lies:
        status = "forged"
    elif verdict == "unknown" and replayed:
        status = "undecided"
    elif case.control and expect not in (None, case.verdict):
        status = "uncaught"
        what = "was not caught" if expect == "fail" else "fails where it should pass"
        problems.append(Finding("control", f"the control {what}", *case.name))
    elif verdict == "fail":
        status = "caught" if case.control else "failed"
    else:
        status = "sound" if replayed else "unaudited"
    return AuditedCase(case, status, verdict, findings, reason), problems


def _compare(audit: Audit, baseline: Audit) -> Audit:
    problems = audit.problems + [
        problem._replace(message=f"in the baseline, {problem.message}")
        for problem in baseline.problems
        if problem.kind != "control"
    ]
    before = {audited.case.name: audited for audited in baseline.cases}
    cases = []
    for audited in audit.cases:
        old = before.pop(audited.case.name, None)
        lost = [Finding("regression", why, *audited.case.name) for why in _losses(old, audited)]
        problems += lost
        if audited.status == "failed" and not lost:
            audited = audited._replace(status="known")
        elif lost and audited.status in ("sound", "caught", "unaudited"):
            audited = audited._replace(status="regressed")
        cases.append(audited)
    omitted = {each.group for each in audit.run.plan.omitted or []}
    for scenario, subject in before:
        if scenario not in SCENARIOS or SCENARIOS[scenario].group not in omitted:
            problems.append(Finding("regression", "the case has vanished", scenario, subject))
    return Audit(audit.run, cases, problems, baseline.run.path)


def _losses(old: AuditedCase | None, new: AuditedCase) -> Iterator[str]:
    if new.status == "failed" and not (old and old.status == "failed"):
        yield "it newly fails"
    if old is None:
        return
    if old.status == "caught" and new.status in ("sound", "unaudited", "uncaught"):
        yield "the control is no longer caught"
    if new.case.control and not old.case.control:
        yield "it has become a control, so its failures would not count"
    if old.status == "sound" and new.status == "unaudited":
        yield f"it is no longer audited: {new.reason}"
    claims = [audited.case.search and audited.case.search.claim for audited in (old, new)]
    if claims[0] == "proved" and claims[1] in ("sampled", None):
        yield "it was proved, and is now only sampled"
