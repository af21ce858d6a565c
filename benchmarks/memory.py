"""Peak memory and leaked threads of a search ten times as long."""

from benchmarks.measuring import Program, measure
from benchmarks.processes import BenchmarkError
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Ratio, Table, Target, duration, number

# Each has more schedules than the longer search, whose length stands beside it.
SEARCHES = {
    Program("threads", "writers", (4, 3)): 100_000,
    Program("tasks", "pipeline", (4, 3, 0.01)): 10_000,
}


def run(settings: Settings) -> Findings:
    rows = []
    for program, full_length in SEARCHES.items():
        length = settings.pick(full_length, quick=1000)
        short, long = (
            measure(settings, "latchwork", program, limit=None, warm_up=0, schedules=count)
            for count in (length // 10, length)
        )
        if long.schedules < length:
            raise BenchmarkError(f"{program} ended after {long.schedules} of {length} schedules")
        for search in (short, long):
            cost = [duration(search.seconds), f"{number(search.megabytes)} MB"]
            rows.append([str(program), f"{search.schedules:,}", *cost, str(search.threads_left)])
        growth = Ratio(long.megabytes / short.megabytes)
        yield growth.at_most(f"Memory of {length:,} schedules against a tenth, {program}", 1.1)
        left = long.threads_left
        yield Target(f"Threads left by {length:,} schedules, {program}", "0", str(left), left == 0)
    yield Table("Long searches", ["Program", "Schedules", "Time", "Peak", "Threads left"], rows)
