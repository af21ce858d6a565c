"""Measures one tool on one program, in a process of its own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks import environments
from benchmarks.processes import BenchmarkError
from benchmarks.settings import Settings


class Program(NamedTuple):
    module: str  # in benchmarks.programs
    name: str
    arguments: tuple[object, ...] | None = None  # for a builder

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.arguments or ()))})"


@dataclass(frozen=True)
class Search:
    """The mean of the searches that one process timed."""

    verdict: str
    schedules: int
    seconds: float
    megabytes: float
    threads_left: int

    @property
    def rate(self) -> float:
        return self.schedules / self.seconds


def measure(
    settings: Settings,
    tool: str,
    program: Program,
    *,
    limit: float | None,
    warm_up: float = 0.2,
    repeat_for: float = 0,
    pins: Sequence[str] = (),
    may_fail: bool = False,
    **options: object,
) -> Search:
    """Search for `warm_up` seconds untimed, then time searches of at most `limit` seconds each.

    They are repeated until `repeat_for` seconds have passed. `options` go to the tool.
    """
    python = settings.python
    home = environments.holding(python, *pins) if pins else environments.for_tool(python, tool)
    request = {"search_name": tool, **program._asdict(), "options": options}
    request |= {"limit": limit, "warm_up": warm_up, "repeat_for": repeat_for}
    launcher = tool if tool == "frontrun" else None  # it refuses to run any other way
    process = home.python("-m", "benchmarks.probe", json.dumps(request), launcher=launcher)
    reply = json.loads(process.output.splitlines()[-1])
    if reply["verdict"] == "failed" and not may_fail:
        raise BenchmarkError(f"{tool} reports a failure in {program}, which has none")
    seconds = reply["cpu" if settings.cpu_time else "wall"]
    megabytes = reply["megabytes"] or process.megabytes
    return Search(reply["verdict"], reply["schedules"], seconds, megabytes, reply["threads_left"])
