"""Schedules a second, against interleave-test for threads and detangle for asyncio."""

import statistics
from typing import Any

from benchmarks.measuring import Program, Search, measure
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Ratio, Table, number

THREADED = [
    Program("threads", "writers", (2, 8)),
    Program("classics", "locked_counter", (4, 2)),
    Program("threads", "transfers", (4, 3)),
    Program("threads", "memo_cache", (3, 3)),
    Program("threads", "seqlock", (3, 2)),
]
# Each comes with whether Latchwork reorders its ready tasks, as detangle always does by default.
ASYNCHRONOUS = [
    (Program("tasks", "pipeline", (5, 2, 0.02)), False),
    (Program("tasks", "locked_counter", (5, 2, 0)), True),
    (Program("tasks", "limited_requests", (6, 0.02)), False),
    (Program("tasks", "pipeline", (4, 2, 0)), True),
]
Rows = list[tuple[str, Search, Search]]


def sample(settings: Settings, tool: str, program: Program, **options: Any) -> Search:
    seconds = settings.pick(1.5, quick=0.3)
    return measure(settings, tool, program, limit=seconds, repeat_for=seconds, **options)


def threaded(settings: Settings) -> Rows:
    rows = []
    for program in THREADED[: settings.pick(None, quick=1)]:
        theirs = [
            sample(settings, "interleave-test", program, strategy=strategy)
            for strategy in ("random", "pct")
        ]
        faster = max(theirs, key=lambda search: search.rate)
        rows.append((str(program), sample(settings, "latchwork", program), faster))
    return rows


def asynchronous(settings: Settings) -> Rows:
    return [
        (
            f"{program}{', reorder' * reorder}",
            sample(settings, "latchwork", program, reorder=reorder),
            sample(settings, "detangle", program),
        )
        for program, reorder in ASYNCHRONOUS[: settings.pick(None, quick=2)]
    ]


def compare(kind: str, peer: str, goal: float, rows: Rows) -> Findings:
    ratios = [Ratio(ours.rate / theirs.rate) for _, ours, theirs in rows]
    cells = [
        [name, *counts(ours), *counts(theirs), str(ratio)]
        for (name, ours, theirs), ratio in zip(rows, ratios, strict=True)
    ]
    columns = ["Program", "Schedules", "A second", f"{peer}'s schedules", "A second", "Ratio"]
    yield Table(f"{kind} schedules a second", columns, cells)
    mean = Ratio(statistics.geometric_mean(ratio.value for ratio in ratios))
    yield mean.at_least(f"{kind} schedules a second against {peer}: geometric mean", goal)


def counts(search: Search) -> list[str]:
    return [f"{search.schedules:,}", number(search.rate)]


def run(settings: Settings) -> Findings:
    yield from compare("asyncio", "detangle", 2, asynchronous(settings))
    yield from compare("Threaded", "interleave-test", 4, threaded(settings))
