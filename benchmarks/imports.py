"""How long each tool takes to import."""

import statistics

from benchmarks import environments
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Table, duration, within

TIMED = "import time; start = time.{0}(); {1}; print(time.{0}() - start)"


def seconds(settings: Settings, tool: str, statement: str) -> float:
    environment = environments.for_tool(settings.python, tool)
    code = TIMED.format("process_time" if settings.cpu_time else "perf_counter", statement)
    environment.python("-c", code)  # compiles the bytecode
    runs = (environment.python("-c", code) for _ in range(settings.pick(5, quick=1)))
    return statistics.median(float(process.output) for process in runs)


def run(settings: Settings) -> Findings:
    times = {}
    for tool in ("latchwork", *environments.PEERS):
        package = tool.replace("-", "_")
        statements = (f"import {package}", f"from {package} import explore")
        times[tool] = [seconds(settings, tool, statement) for statement in statements]
    rows = [[tool, *map(duration, both)] for tool, both in times.items()]
    yield Table("Import time", ["Tool", "The package", "With `explore`"], rows)
    yield within("`import latchwork`", times["latchwork"][0], 0.05)
    yield within("`from latchwork import explore`", times["latchwork"][1], 0.05)
