"""What exploration costs code that touches no shared state."""

from benchmarks.measuring import Program, measure
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Ratio, Table, duration

WORK = ["arithmetic", "objects", "containers", "text", "library"]
LIMIT = 5
COLUMNS = ["Work", "Plain", "One execution", "Verdict", "Executions", "Ratio"]


def compare(settings: Settings, builder: str, tool: str) -> tuple[list[list[str]], Ratio]:
    rows, ratios = [], []
    size, repeat_for = settings.pick((4000, 0.3), quick=(400, 0.05))
    for work in WORK:
        program = Program("private", builder, (work, size))
        plain, explored = (
            measure(settings, each, program, limit=LIMIT, repeat_for=repeat_for)
            for each in ("plain", tool)
        )
        execution = explored.seconds / max(explored.schedules, 1)
        ratios.append(Ratio(execution / plain.seconds, lower_bound=not explored.schedules))
        times = [duration(plain.seconds), duration(execution)]
        rows.append([work, *times, explored.verdict, f"{explored.schedules:,}", str(ratios[-1])])
    return rows, max(ratios)


def run(settings: Settings) -> Findings:
    rows, worst = compare(settings, "in_threads", "latchwork-whole")
    yield Table("Private work in two threads", COLUMNS, rows)
    yield worst.at_most("Private work in threads against a plain run: worst", 5)
    rows, worst = compare(settings, "in_tasks", "latchwork")
    yield Table("The same work in two tasks of one thread", COLUMNS, rows)
    yield worst.at_most("One thread against plain asyncio: worst", 1.25)
