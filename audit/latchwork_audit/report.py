"""An audit's conclusions as text and as JUnit XML."""

from collections import Counter
from collections.abc import Iterable, Iterator
from textwrap import indent
from typing import TYPE_CHECKING, NamedTuple

from .calls import printable

if TYPE_CHECKING:
    from .evidence.audit import Audit, AuditedCase
    from .traces.files import TraceAudit

_WITNESSES_SHOWN = 10
_STATUSES = {
    "sound": "sound",
    "caught": "caught in a control",
    "known": "failing as in the baseline",
    "failed": "failed",
    "regressed": "regressed",
    "uncaught": "with a control that did not behave as planned",
    "forged": "not to be believed",
    "unaudited": "intact but unaudited",
    "undecided": "undecided",
}


class Test(NamedTuple):
    """One JUnit test case."""

    suite: str
    name: str
    outcome: str
    """failure, error or skipped; empty if it passed."""
    lines: list[str]


def trace_lines(audit: "TraceAudit") -> Iterator[str]:
    verdict, witnesses, reason = audit.outcome
    detail = f": {reason}" if reason else f" ({audit.calls} calls)" if audit.calls else ""
    yield printable(f"{audit.path}: {verdict}{detail}")
    for witness in witnesses[:_WITNESSES_SHOWN]:
        yield indent(str(witness), "  ")
    if len(witnesses) > _WITNESSES_SHOWN:
        yield f"  and {len(witnesses) - _WITNESSES_SHOWN} more, which --json lists"


def run_lines(audit: "Audit") -> Iterator[str]:
    """What matters most comes last, where a terminal leaves it in view."""

    def having(*statuses: str) -> Iterator[str]:
        for case in audit.cases:
            if case.status in statuses:
                yield from _case_lines(case)

    sections = {
        "Caught in the controls, as they should be": having("caught"),
        "Proved by the harness's own claim, which traces cannot confirm": _proofs(audit),
        "Not run, and so not compared with any baseline": (
            printable(f"the group {each.group}: {each.reason}")
            for each in audit.run.plan.omitted or []
        ),
        "Intact but unaudited": having("unaudited"),
        "Undecided": having("undecided"),
        "Failing in the baseline too": having("known"),
        "Failures": having("failed"),
        "In cases that cannot be believed": having("forged"),
        "Problems": (f"{problem.kind}: {problem}" for problem in audit.problems),
    }
    for title, section in sections.items():
        if lines := list(section):
            yield from [f"{title}:", *(indent(line, "  ") for line in lines), ""]
    counts = Counter(case.status for case in audit.cases)
    tally = [f"{counts[status]} {text}" for status, text in _STATUSES.items() if counts[status]]
    yield f"Cases: {', '.join(tally) or 'none'}"
    yield f"Digest: {audit.run.digest}"
    against = f" against {audit.baseline}" if audit.baseline else ""
    yield printable(f"{audit.run.path}: {audit.verdict}{against}")


def _case_lines(audited: "AuditedCase") -> Iterator[str]:
    if audited.verdict == "unknown" and audited.reason:
        yield printable(f"{audited.case.scenario} on {audited.case.subject}: {audited.reason}")
    # A search's other traces mostly repeat its first failing one.
    first = min((finding.trace or 0 for finding in audited.findings), default=0)
    for finding in audited.findings:
        if not audited.case.control or (finding.trace or 0) == first:
            yield str(finding)
        if finding.witness and finding.witness.is_race and not audited.case.control:
            yield indent(str(finding.witness), "  ")


def _proofs(audit: "Audit") -> Iterator[str]:
    proofs: dict[tuple[str, str], list[int]] = {}
    for audited in audit.cases:
        search = audited.case.search
        if search and search.claim == "proved" and audited.status in ("sound", "unaudited"):
            bounds = ", ".join(f"{key}={value}" for key, value in search.bounds.items())
            proofs.setdefault((audited.case.subject, bounds), []).append(search.runs)
    for (subject, bounds), runs in proofs.items():
        yield printable(f"{subject}: {len(runs)} case(s) in {sum(runs)} runs, within {bounds}")


def trace_tests(audit: "TraceAudit") -> Iterator[Test]:
    outcome = {"ok": "", "violation": "failure", "unknown": "error"}[audit.verdict]
    yield Test("traces", audit.path, outcome, [*filter(None, [audit.error]), *trace_lines(audit)])


def run_tests(audit: "Audit") -> Iterator[Test]:
    """A test fails or is an error exactly where it keeps the exit code from being 0."""
    problems: dict[tuple[str | None, str | None], list[str]] = {}
    for problem in audit.problems:
        problems.setdefault((problem.scenario, problem.subject), []).append(str(problem))
    undecided = {audited.case.name for audited in audit.undecided}
    for audited in audit.cases:
        own = problems.pop(audited.case.name, [])
        if own or audited.status == "failed":
            outcome = "failure"
        elif audited.case.name in undecided:
            outcome = "error"
        else:
            outcome = "skipped" if audited.status == "known" else ""
        lines = [*own, *_case_lines(audited)]
        yield Test(audited.case.subject, audited.case.scenario, outcome, lines)
    general = problems.pop((None, None), [])
    for (scenario, subject), lines in problems.items():
        yield Test(subject or "", scenario or "", "failure", lines)
    yield Test("evidence", str(audit.run.path), "failure" if general else "", general)


def junit(tests: Iterable[Test]) -> bytes:
    from xml.etree import ElementTree

    tests = list(tests)
    counts = Counter(test.outcome for test in tests)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="latchwork audit", tests=str(len(tests)))
    for key, outcome in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(key, str(counts[outcome]))
    for test in tests:
        names = {"classname": printable(test.suite), "name": printable(test.name)}
        case = ElementTree.SubElement(suite, "testcase", names)
        lines = [printable(line) for text in test.lines for line in text.split("\n")]
        if lines:
            message = {"message": lines[0]} if test.outcome else {}
            detail = ElementTree.SubElement(case, test.outcome or "system-out", message)
            detail.text = "\n".join(lines)
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return document
