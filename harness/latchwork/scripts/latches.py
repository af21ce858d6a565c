"""The places at which a script can hold a thread or a task."""

import inspect
from collections.abc import Callable
from types import CodeType
from typing import Any

from latchwork.instrumentation.hooks.edges import pass_edge
from latchwork.scheduler.strand import call_unobserved, here

NAMED = "latch"


def short_name(code: CodeType) -> str:
    return code.co_qualname.replace("<locals>.", "")


class Latch:
    def __init__(self, edge: str, name: str, file: str | None = None, nth: int = 1) -> None:
        if nth < 1:
            raise ValueError(f"nth counts from 1, but is {nth}")
        self.edge = edge
        self.name = name
        self.file = file
        self.nth = nth

    def is_at(self, edge: str, place: CodeType | str) -> bool:
        if edge != self.edge:
            return False
        if isinstance(place, str):
            return place == self.name
        if self.file is not None:
            return short_name(place) == self.name and place.co_filename == self.file
        return f".{short_name(place)}".endswith(f".{self.name}")

    def __str__(self) -> str:
        nth = f", nth={self.nth}" if self.nth > 1 else ""
        return self.name if self.edge == NAMED else f'{self.edge}("{self.name}"{nth})'


def _at_function(edge: str, function: Callable[..., Any] | str, nth: int) -> Latch:
    if isinstance(function, str):
        return Latch(edge, function, nth=nth)
    code = getattr(call_unobserved(inspect.unwrap, function), "__code__", None)
    if not isinstance(code, CodeType):
        raise TypeError(
            f"{edge}() needs a function written in Python or its name, not {function!r}"
        )
    return Latch(edge, short_name(code), code.co_filename, nth)


def before(function: Callable[..., Any] | str, nth: int = 1) -> Latch:
    """The start of the `nth` call of a function, or of one named like "Chat.cancel"."""
    return _at_function("before", function, nth)


def after(function: Callable[..., Any] | str, nth: int = 1) -> Latch:
    """The `nth` return from a function."""
    return _at_function("after", function, nth)


def latch(name: str) -> None:
    """A place at which a script can hold this thread. It does nothing outside a script."""
    me = here.strand
    if me is not None:
        me.execution.strategy.passes(me, NAMED, name, False)


async def async_latch(name: str) -> None:
    """A place at which a script can hold this task, while the rest of its loop goes on."""
    await pass_edge(NAMED, name)
