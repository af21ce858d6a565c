"""What exploration costs code that touches no shared state."""

from benchmarks.measuring import Program, measure
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Ratio, Table, duration

WORK = ["arithmetic", "objects", "containers", "text", "library", "matrix", "graph", "tree"]
LIMIT = 5
COLUMNS = ["Work", "Plain", "Whole search", "Verdict", "Schedules", "Ratio"]


def compare(settings: Settings, builder: str) -> tuple[list[list[str]], Ratio]:
    rows, ratios = [], []
    size, repeat_for = settings.pick((4000, 0.5), quick=(400, 0.05))
    for work in WORK:
        program = Program("private", builder, (work, size))
        plain, explored = (
            measure(settings, tool, program, limit=LIMIT, repeat_for=repeat_for)
            for tool in ("plain", "latchwork")
        )
        ratios.append(Ratio(explored.seconds / plain.seconds, explored.verdict != "proved"))
        times = [duration(plain.seconds), duration(explored.seconds)]
        rows.append([work, *times, explored.verdict, f"{explored.schedules:,}", str(ratios[-1])])
    return rows, max(ratios)


def run(settings: Settings) -> Findings:
    rows, worst = compare(settings, "in_threads")
    yield Table("Private work in two threads", COLUMNS, rows)
    yield worst.at_most("Private work in threads against a plain run: worst", 5)
    rows, worst = compare(settings, "in_tasks")
    yield Table("The same work in two tasks of one thread", COLUMNS, rows)
    yield worst.at_most("One thread against plain asyncio: worst", 1.25)
