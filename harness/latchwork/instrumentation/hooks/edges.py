"""Hooks where functions begin and return, which is where scripts hold threads and tasks."""

import sys
import types
from collections.abc import Generator
from types import (
    CodeType,
    CoroutineType,
)
from typing import Any

from latchwork.instrumentation.hooks import Hook
from latchwork.memory.flags import Flag
from latchwork.scheduler.strand import here

# Set while a strategy wants to hear of each function that begins or returns.
EDGES_MATTER = Flag()
# The same for coroutines, which must be followed from their start for their end to be seen.
AWAITS_MATTER = Flag()


def function_edge(edge: str) -> Hook:
    def hook(_: None) -> None:
        me = here.strand
        if me is not None:
            me.execution.strategy.passes(me, edge, sys._getframe(1).f_code, False)

    return hook


def watch_await(awaited: Any) -> object:
    if here.strand is not None and type(awaited) is CoroutineType:
        return between_edges(awaited)
    return awaited


async def between_edges(coroutine: Any) -> Any:
    try:
        await pass_edge("before", coroutine.cr_code)
    except BaseException:
        coroutine.close()
        raise
    result = await coroutine
    await pass_edge("after", coroutine.cr_code)
    return result


@types.coroutine
def pass_edge(edge: str, place: CodeType | str) -> Generator[None, None, None]:
    me = here.strand
    if me is not None and me.execution.strategy.passes(me, edge, place, me.task is not None):
        yield
