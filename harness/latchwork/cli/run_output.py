"""What `latchwork run` prints: progress, a table for each group, and the findings."""

import sys
import time
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text

from latchwork.evidence import Case, Written
from latchwork.kit.plan import Planned
from latchwork.report.text import printable
from latchwork_audit import judge_case

_QUIET_SECONDS = 10
_FINDINGS_SHOWN = 10
_TITLES = {
    "nine": "The nine",
    "more": "More late callbacks",
    "contract": "The exact contract",
    "policies": "Where the policies differ",
    "generated": "Generated calls",
    "pairs": "Races of two calls",
    "stale-pairs": "Races of A against B",
    "triples": "Races of three calls",
    "patterns": "Async patterns",
    "client": "The streaming client",
    None: "Your scenarios",
}


def with_progress(plan: Sequence[Planned]) -> Generator[Planned, None, None]:
    """A bar on a terminal; in a log, a line whenever it has been quiet for a while."""
    console = Console(stderr=True)
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    # No refreshing thread, and no redirection of the streams that the subject may print to.
    with Progress(
        *columns,
        console=console,
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not sys.stderr.isatty(),
    ) as progress:
        task = progress.add_task("", total=len(plan))
        last_line = time.monotonic()
        for done, planned in enumerate(plan):
            name = printable(f"{planned.scenario} on {planned.subject}")
            progress.update(task, completed=done, description=name, refresh=True)
            if progress.disable and time.monotonic() - last_line > _QUIET_SECONDS:
                click.echo(f"{done} of {len(plan)} cases done; now {name}", err=True)
                last_line = time.monotonic()
            yield planned


def print_results(
    plan: Sequence[Planned], cases: Sequence[Case], written: Written, omitted: Mapping[str, str]
) -> None:
    # A pipe has no width to wrap at.
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 1000)
    ran = list(zip(plan, cases, strict=True))
    order = list(_TITLES)
    for group in sorted(
        dict.fromkeys(planned.group for planned in plan),
        key=lambda group: order.index(group) if group in order else len(order),
    ):
        members = [(planned, case) for planned, case in ran if planned.group == group]
        console.print(_table(_TITLES.get(group, str(group)), members))
        for note in dict.fromkeys(_bounds(case) for _, case in members if _is_bounded(case)):
            console.print(Text(note, style="dim"))
        console.print()
    unmet = [case for planned, case in ran if not planned.is_met_by(case)]
    for case in unmet[:_FINDINGS_SHOWN]:
        click.echo(_why(case))
    if len(unmet) > _FINDINGS_SHOWN:
        click.echo(f"... and {len(unmet) - _FINDINGS_SHOWN} more cases, which the audit lists.")
    if unmet:
        click.echo()
    for subject in dict.fromkeys(case.subject for case in cases):
        click.echo(_summary([case for case in cases if case.subject == subject]))
    for group, reason in omitted.items():
        click.echo(f"The group {group} was not run: {reason}")
    click.echo(f"\nEvidence: {printable(str(written.folder))}\nDigest:   {written.digest}")
    click.echo(f"Audit it: {printable(written.audit_command())}")


def _table(title: str, members: Sequence[tuple[Planned, Case]]) -> Table:
    cells = {(case.scenario, case.subject): _cell(planned, case) for planned, case in members}
    subjects = list(dict.fromkeys(subject for _, subject in cells))
    table = Table(box=None, pad_edge=False)
    for header in (title, *subjects):
        table.add_column(Text(printable(header)), overflow="fold")
    for scenario in dict.fromkeys(scenario for scenario, _ in cells):
        row = (cells.get((scenario, subject), Text("-")) for subject in subjects)
        table.add_row(Text(printable(scenario)), *row)
    return table


def _cell(planned: Planned, case: Case) -> Text:
    if case.verdict == "fail":
        return Text("fail", "yellow") if case.control else Text("FAIL", "bold red")
    if not planned.is_met_by(case):
        return Text("NOT CAUGHT", "bold red")
    if case.search is None:
        return Text("pass", "green")
    style = "green" if case.search["claim"] == "proved" else "cyan"
    return Text(f"{case.search['claim']} ({case.search['runs']})", style)


def _is_bounded(case: Case) -> bool:
    return case.search is not None and case.verdict == "pass"


def _bounds(case: Case) -> str:
    assert case.search is not None
    bounds = case.search["bounds"]
    if case.kind == "generated":
        return f"sampled (N): N sequences of up to {bounds['calls']} calls, seed {bounds['seed']}"
    within = _within(case.search)
    if case.search["claim"] == "proved":
        return f"proved (N): all N schedules of {within}"
    return printable(f"sampled (N): no proof for {within}: {case.search['reason']}")


def _why(case: Case) -> str:
    if case.verdict == "pass":
        return f"{case.scenario}: the control {case.subject} should have failed, and passed"
    findings = judge_case(case.to_json()).findings
    # A crash or a hang is told by the failure, which knows where; its trace only stops short.
    return str(findings[-1] if case.failure and findings[-1].kind == "failure" else findings[0])


def _summary(cases: Sequence[Case]) -> str:
    failed = sum(case.verdict == "fail" for case in cases)
    role = " (the control, faulty on purpose)" if cases[0].control else ""
    summary = f"{cases[0].subject}{role}: {len(cases) - failed} pass, {failed} fail"
    proofs = [case.search for case in cases if case.search and case.search["claim"] == "proved"]
    if not cases[0].control:
        for within, count in Counter(map(_within, proofs)).items():
            summary += f"; {count} proved ({within})"
    return printable(summary)


def _within(search: Mapping[str, Any]) -> str:
    bounds = search["bounds"]
    racing = f"{bounds['threads']} racing calls" if "threads" in bounds else "each scenario"
    return f"{racing}, stalls up to {bounds['stall']} s"
