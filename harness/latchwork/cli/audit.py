"""`latchwork audit`. It imports only the part of the auditor that the call needs."""

import gc
import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import click

from latchwork_audit import report
from latchwork_audit.calls import InputError, printable
from latchwork_audit.checker import DEFAULT_LIMITS, Limits
from latchwork_audit.models import MODELS, load_model_option

EXIT_CODES = {"ok": 0, "violation": 1, "unknown": 3}
UNUSABLE = 2
_POSITIVE = click.FloatRange(min=0, min_open=True)


def _digest(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch("[0-9a-f]{64}", value := value.strip().lower()):
        raise click.BadParameter("it should be the 64 hex digits that `latchwork run` printed")
    return value


@click.command("audit", context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("paths", nargs=-1, required=True, metavar="RUN | FILE...")
@click.option(
    "--model",
    metavar="NAME",
    help=f"Judge trace files by this model: {', '.join(MODELS)}, or FILE.py:Name.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each path.")
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write a JUnit XML report.",
)
@click.option(
    "--expect-digest", metavar="HEX", callback=_digest, help="The digest that RUN must have."
)
@click.option(
    "--sources",
    multiple=True,
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Look for the run's sources here first. May be repeated.",
)
@click.option("--archived", is_flag=True, help="Judge the run without comparing its sources.")
@click.option("--baseline", metavar="DIR", help="Fail only on what is worse than in this run.")
@click.option("--accept", is_flag=True, help="Replace the baseline with RUN, failures included.")
@click.option(
    "--time-limit",
    metavar="SECONDS",
    type=_POSITIVE,
    default=DEFAULT_LIMITS.seconds,
    show_default=True,
    help="How long to search in one trace before the verdict is unknown.",
)
@click.option(
    "--memory-limit",
    metavar="MB",
    type=_POSITIVE,
    default=DEFAULT_LIMITS.megabytes,
    show_default=True,
    help="The same for memory.",
)
def command(
    paths: tuple[str, ...],
    model: str | None,
    as_json: bool,
    junit: Path | None,
    time_limit: float,
    memory_limit: float,
    **run_options: Any,
) -> None:
    """Judge the evidence in the folder RUN, or trace files against a model.

    A FILE is JSON Lines or a Jepsen history. It may be gzipped, or - for standard input.

    Exit codes: 0 sound, 1 a finding, 2 unusable input, 3 undecided.

    \b
    Examples:
      latchwork audit evidence/my-run
      latchwork audit evidence/my-run --baseline evidence/reference
      latchwork audit chat.jsonl.gz --model latest-wins
    """
    _check_call(paths, model, junit, run_options)
    limits = Limits(time_limit, memory_limit)
    tests: list[report.Test] = []
    try:
        if model:
            code = _audit_traces(paths, model, limits, as_json, tests)
        else:
            code = _audit_run(paths[0], limits, as_json, tests, **run_options)
    except InputError as error:
        code = _complain(str(error))
        for path in paths:
            tests.append(report.Test("evidence", path, "error", [str(error)]))
            if as_json:
                click.echo(json.dumps({"path": path, "verdict": "unknown", "error": str(error)}))
    if junit:
        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(report.junit(tests))
        except OSError as error:
            code = _complain(f"cannot write {junit}: {error.strerror}")
    raise SystemExit(code)


def _check_call(
    paths: tuple[str, ...], model: str | None, junit: Path | None, run_options: dict[str, Any]
) -> None:
    given = [name for name, value in run_options.items() if value]
    if model and given:
        raise click.UsageError(f"--{given[0].replace('_', '-')} is for a run, not for --model")
    if not model and any(path == "-" or Path(path).is_file() for path in paths):
        raise click.UsageError(
            f"give a run's folder, or trace files with --model ({', '.join(MODELS)}, FILE.py:Name)"
        )
    if not model and len(paths) > 1:
        raise click.UsageError("give one run at a time")
    if run_options["accept"] and not run_options["baseline"]:
        raise click.UsageError("--accept needs --baseline DIR, the folder to replace")
    for path in filter(None, [*paths, run_options["baseline"]]):
        if junit and junit.resolve().is_relative_to(Path(path).resolve()):
            raise click.UsageError(f"--junit would change {path}, which is being audited")


def _audit_traces(
    paths: tuple[str, ...], name: str, limits: Limits, as_json: bool, tests: list[report.Test]
) -> int:
    from latchwork_audit.traces.files import audit_trace

    model = load_model_option(name)
    codes = set()
    # A trace makes millions of small objects and no cycles, so collecting often only costs time.
    click.get_current_context().call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(200_000, 100)
    for path in paths:
        audit = audit_trace(path, model, limits)
        tests += report.trace_tests(audit)
        click.echo(json.dumps(audit.to_json()) if as_json else "\n".join(report.trace_lines(audit)))
        codes.add(_complain(f"{path}: {audit.error}") if audit.error else EXIT_CODES[audit.verdict])
    return min(codes, key=[UNUSABLE, 1, 3, 0].index)


def _audit_run(
    path: str, limits: Limits, as_json: bool, tests: list[report.Test], accept: bool, **options: Any
) -> int:
    from latchwork_audit.evidence.accept import replace_baseline
    from latchwork_audit.evidence.audit import audit_run

    baseline = options.pop("baseline") if accept else None
    audit = audit_run(path, limits=limits, **options)
    accepted = accept and not audit.problems
    if accepted:
        replace_baseline(audit.run, Path(str(baseline)))
    tests += report.run_tests(audit)
    if as_json:
        click.echo(json.dumps(audit.to_json() | ({"accepted": accepted} if accept else {})))
    else:
        click.echo("\n".join(report.run_lines(audit)))
        if accept:
            news = "now holds this run" if accepted else "is unchanged, because of the problems"
            click.echo(printable(f"The baseline {baseline} {news}."))
    return 0 if accepted else EXIT_CODES[audit.verdict]


def _complain(message: str) -> int:
    click.echo(f"Error: {printable(message)}", err=True)
    return UNUSABLE
