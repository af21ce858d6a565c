"""Time to the first failure on races that were reported against real libraries."""

import json
import math
import statistics

from benchmarks.measuring import Program, Search, measure
from benchmarks.settings import PROGRAMS, Settings
from benchmarks.tables import Findings, Table, Target, duration

BUDGET = 5


def cold_search(settings: Settings, name: str, pins: list[str], seed: int) -> Search:
    program = Program(f"realbugs.{name}", "scenario")
    return measure(
        settings, "latchwork", program, limit=BUDGET, warm_up=0, pins=pins, may_fail=True, seed=seed
    )


def shown(seconds: float) -> str:
    return duration(seconds) if math.isfinite(seconds) else f"not found in {BUDGET} s"


def run(settings: Settings) -> Findings:
    index = json.loads((PROGRAMS / "realbugs" / "index.json").read_text())
    seeds = range(settings.pick(10, quick=1))
    rows, medians = [], []
    for name, case in index.items():
        searches = [cold_search(settings, name, case["buggy"], seed) for seed in seeds]
        times = [each.seconds if each.verdict == "failed" else math.inf for each in searches]
        medians.append(statistics.median(times))
        found = f"{sum(map(math.isfinite, times))} of {len(seeds)}"
        schedules = f"{statistics.median_high(each.schedules for each in searches):,}"
        release = " ".join(case["buggy"])
        rows.append([name, release, found, schedules, shown(medians[-1]), shown(max(times))])
    columns = ["Bug", "Release", "Seeds that found it", "Schedules", "Median", "Worst"]
    yield Table("Time to the first failure", columns, rows)
    for limit, goal in ((1, 10), (BUDGET, len(index))):
        count = sum(median < limit for median in medians)
        figure = f"{count} of {len(index)}"
        yield Target(
            f"Real bugs found in under {limit} s", f"at least {goal}", figure, count >= goal
        )
