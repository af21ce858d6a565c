"""Runs a program under `explore`, and holds what it reaches against the brute force."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from unittest import mock

import latchwork
from latchwork.scheduler.spinning import SEEN_SPINNING

from .interleavings import HANG, TooLarge

MAX_SCHEDULES = 800


@dataclass(frozen=True)
class Comparison:
    verdict: str
    schedules: int
    outcomes: int
    fault: str = ""  # "missing", "impossible", "false alarm" or "no proof"
    detail: str = ""


def explored(program, sampling):
    """The result of a search, and the outcomes that it reached."""
    executions = []
    module = ModuleType("random_program")
    module.record = latchwork.unobserved(lambda outcome: executions[-1].append(outcome))
    begin = latchwork.unobserved(lambda: executions.append([]))

    def main():
        begin()
        return module.main()

    # Random schedules could reach by luck what the systematic search leaves out.
    every = 2 if sampling else 10**9
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("latchwork.search.searcher.SAMPLE_EVERY", every),
    ):
        path = Path(folder, "random_program.py")
        path.write_text(program.source())
        exec(compile(path.read_text(), path, "exec"), vars(module))
        result = latchwork.explore(main, None, check=False, schedules=MAX_SCHEDULES)
    # Later executions only explain a failure, and may hold a task back to do so.
    reached = {outcome for found in executions[: result.schedules] for outcome in found}
    if result.failure is not None and result.failure.kind in ("deadlock", "livelock"):
        reached.add(HANG)
    return result, reached


def compare(program, reference, sampling=False):
    """A proof reaches all that the model requires, and no search reaches the impossible."""
    required = reference.required(program)
    result, reached = explored(program, sampling)
    fault = detail = ""
    if result.verdict == "failed" and HANG not in reached:
        fault, detail = "false alarm", str(result)
    elif extra := reached - required and reference.impossible(program, reached - required):
        fault, detail = "impossible", _some(extra)
    elif result.verdict == "proved" and required - reached:
        fault, detail = "missing", _some(required - reached)
    elif result.verdict == "sampled" and result.schedules < MAX_SCHEDULES:
        if result.reason != SEEN_SPINNING:
            fault, detail = "no proof", result.reason
    return Comparison(result.verdict, result.schedules, len(reached), fault, detail)


def _some(outcomes):
    return f"{len(outcomes)}, such as {min(outcomes, key=repr)!r}"


def minimise(program, reference, sampling, fault):
    for smaller in program.smaller():
        try:
            if compare(smaller, reference, sampling).fault == fault:
                return minimise(smaller, reference, sampling, fault)
        except (TooLarge, SyntaxError):  # such as a `break` that has lost its loop
            pass
    return program
