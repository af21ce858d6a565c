"""What an execution did, in brief, to tell whether leftover state has changed the program."""

from typing import NamedTuple

from latchwork.memory.sharing import SHARING
from latchwork.scheduler.execution import Execution
from latchwork.scheduler.step import Site


class Shape(NamedTuple):
    hot: frozenset[int]  # two shapes compare only if the same sites were switch points
    synchronisation: list[tuple[int, str]]
    writers: set[Site]


def shape_of(execution: Execution) -> Shape:
    steps = execution.steps
    writers = {site for step in steps for _, _, write, site in step.segment if write}
    for step in steps:
        if step.site is not None and any(write for _, _, write in step.accesses):
            writers.add(step.site)
    synchronisation = [(step.thread, step.action) for step in steps if step.site is None]
    return Shape(SHARING.hot_keys(), synchronisation, writers)
