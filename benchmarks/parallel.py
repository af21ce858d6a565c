"""One search in two processes against the same search in one."""

from dataclasses import replace

from benchmarks.measuring import Program, measure
from benchmarks.processes import BenchmarkError
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Ratio, Table, duration

LONG_ENOUGH = 10  # seconds with one worker; the target says nothing of shorter searches
LIMIT = 120


def run(settings: Settings) -> Findings:
    program = Program("classics", "locked_counter", settings.pick((3, 4), quick=(3, 3)))
    on_wall_time = replace(settings, cpu_time=False)
    one, two = searches = [
        measure(on_wall_time, "latchwork", program, limit=LIMIT, warm_up=0, workers=workers)
        for workers in (1, 2)
    ]
    if any(search.verdict != "proved" for search in searches):
        raise BenchmarkError(f"{program} was not proved in {LIMIT} s")
    rows = [
        [str(workers), f"{search.schedules:,}", duration(search.seconds)]
        for workers, search in enumerate(searches, 1)
    ]
    yield Table(f"A proof of {program} by several workers", ["Workers", "Schedules", "Time"], rows)
    measured = f"Two workers against one, on a search of {duration(one.seconds)}"
    target = Ratio(one.seconds / two.seconds).at_least(measured, 1.7)
    yield target if target.met or one.seconds >= LONG_ENOUGH else target._replace(met=None)
