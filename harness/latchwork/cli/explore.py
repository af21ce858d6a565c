"""`latchwork explore`."""

import dataclasses
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import latchwork
from latchwork import outcomes
from latchwork.cli.targets import UnusableInput, load_target
from latchwork.cli.workers import worker_options

EXIT_CODES = {"proved": 0, "failed": 1, "sampled": 3}
INTERRUPTED = 130
_POSITIVE = click.FloatRange(0, min_open=True)


@click.command("explore")
@click.argument("target", metavar="FILE.py:FUNC")
@click.option("--budget", type=_POSITIVE, help="Seconds to search for.  [default: 10]")
@click.option("--schedules", type=click.IntRange(1), help="The most schedules to run.")
@click.option("--seed", type=int, default=0, show_default=True, help="Fixes the random schedules.")
@click.option(
    "--stall",
    type=click.FloatRange(0),
    default=0.5,
    show_default=True,
    help="The most virtual seconds by which runnable work is delayed.",
)
@click.option("--reorder", is_flag=True, help="Also run a loop's ready tasks in every order.")
@click.option("--out", type=click.Path(path_type=Path), help="Write evidence to this new folder.")
@worker_options
def command(
    target: str,
    budget: float | None,
    schedules: int | None,
    seed: int,
    stall: float,
    reorder: bool,
    out: Path | None,
    workers: int,
    cluster: str | None,
) -> None:
    """Search the schedules of a function that takes no arguments.

    Exits 0 if it is proved, 1 if a schedule fails, and 3 if the search was only a sample.
    With --schedules and no --budget there is no time limit, so one worker's result is reproducible.

    \b
    Example:
      latchwork explore test_counter.py:lost_update --budget 30
    """
    if budget is None and schedules is None:
        budget = 10.0
    function = load_target(target)
    if out is not None:
        _check_destination(out)
    bounds: dict[str, Any] = {"budget": budget, "schedules": schedules, "stall": stall}
    bounds |= {"seed": seed, "reorder": reorder}
    started = time.perf_counter()
    with reporting_errors(target):
        result = latchwork.explore(
            function, check=False, workers=workers, cluster=cluster, **bounds
        )
    show(result, target, f" ({time.perf_counter() - started:.2f} s)")
    if out is not None:
        _write_evidence(out, target, result, bounds)
    sys.exit(EXIT_CODES[result.verdict])


@contextmanager
def reporting_errors(target: str) -> Iterator[None]:
    """Errors in the code under test are failures, so any that escape are about the call."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise UnusableInput(f"{target}: {error}") from error
    except KeyboardInterrupt as interrupt:
        click.echo("\n".join(getattr(interrupt, "__notes__", ["Interrupted."])), err=True)
        sys.exit(INTERRUPTED)
    except BaseException as error:
        if not outcomes.discards(error):
            raise
        raise UnusableInput(f"{target} was skipped: {error}") from error


def show(result: latchwork.Result, target: str, suffix: str = "") -> None:
    if result.failure is not None:
        replay = shlex.join(["latchwork", "replay", target, result.failure.token])
        failure = dataclasses.replace(result.failure, replay=replay)
        result = dataclasses.replace(result, failure=failure)
    headline, newline, rest = str(result).partition("\n")
    click.echo(f"{headline}{suffix}{newline}{rest}")


def _check_destination(out: Path) -> None:
    from latchwork import evidence  # only a search that writes evidence waits for this

    try:
        evidence.check_destination(out)
    except evidence.EvidenceError as error:
        raise UnusableInput(str(error)) from error


def _write_evidence(
    out: Path, target: str, result: latchwork.Result, bounds: dict[str, float | None]
) -> None:
    from latchwork import evidence

    where, _, name = target.strip().rpartition(":")
    case = evidence.explored_case(name, Path(where).name, result, bounds)
    try:
        written = evidence.write_run(out, [case])
    except evidence.EvidenceError as error:
        raise UnusableInput(str(error)) from error
    click.echo(f"\nEvidence: {out}\nDigest:   {written.digest}")
