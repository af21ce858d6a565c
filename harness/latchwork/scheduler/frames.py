"""Finds the frames that users care about."""

import gc
import os
import sys
import traceback
from collections.abc import Iterator
from inspect import CO_OPTIMIZED
from types import AsyncGeneratorType, CoroutineType, FrameType, GeneratorType
from typing import Any

OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
# The engine is never under test. The rest of the package, such as the session kit, may be.
_ENGINE = tuple(
    OWN_FOLDER + part
    for part in (
        *("scheduler", "memory", "instrumentation", "primitives", "strategies", "search"),
        *("report", "scripts", "__init__.py"),
    )
)
_STDLIB = os.path.dirname(os.__file__) + os.sep
_INSTALLED = _STDLIB + "site-packages"
_MODELLED = tuple(
    _STDLIB + part
    for part in (
        "threading.py",
        "queue.py",
        "concurrent",
        "asyncio",
        "contextlib",
        "weakref",
        "_weakref",
    )
)
_PREFIXES = {CoroutineType: "cr", GeneratorType: "gi", AsyncGeneratorType: "ag"}
_WRAPPERS = {
    *("async_generator_asend", "async_generator_athrow", "anext_awaitable", "coroutine_wrapper"),
}


def is_engine(filename: str) -> bool:
    return filename.startswith(_ENGINE)


def is_stdlib(filename: str) -> bool:
    if filename.startswith(_STDLIB):
        return not filename.startswith(_INSTALLED)
    return filename.startswith("<frozen ")


def is_machinery(filename: str) -> bool:
    return filename.startswith(OWN_FOLDER) or filename.startswith(_MODELLED)


def is_tooling(filename: str) -> bool:
    """Under test like any code, but seldom what a reader is looking for."""
    return is_stdlib(filename) or f"{os.sep}_pytest{os.sep}" in filename


def user_frame(frame: FrameType | None) -> FrameType | None:
    while frame is not None and is_machinery(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def place(frame: FrameType | None) -> str:
    frame = user_frame(frame)
    return "an unknown line" if frame is None else f"{frame.f_code.co_filename}:{frame.f_lineno}"


def stack(frame: FrameType | None) -> list[traceback.FrameSummary]:
    """The users' frames that lead to `frame`, outermost first."""
    return summarise(list(traceback.walk_stack(frame))[::-1] if frame else [])


def summarise(entries: list[tuple[FrameType, int]]) -> list[traceback.FrameSummary]:
    return [
        traceback.FrameSummary(code.co_filename, line, code.co_qualname, lookup_line=False)
        for frame, line in entries
        if not is_machinery((code := frame.f_code).co_filename)
        and "__unittest" not in frame.f_globals
        and "__tracebackhide__" not in code.co_varnames
    ]


def of_exception(error: BaseException) -> list[traceback.FrameSummary]:
    return summarise(list(traceback.walk_tb(error.__traceback__)))


def outside_engine(frame: FrameType | None) -> FrameType | None:
    while frame is not None and frame.f_code.co_filename.startswith(_ENGINE):
        frame = frame.f_back
    return frame


def of_task(task: Any) -> Iterator[FrameType]:
    awaited: Any = task.get_coro()
    while prefix := _PREFIXES.get(type(awaited := _unwrapped(awaited))):
        if (frame := getattr(awaited, f"{prefix}_frame")) is None:
            return
        yield frame
        awaited = getattr(awaited, "gi_yieldfrom" if prefix == "gi" else f"{prefix}_await")


def _unwrapped(awaited: Any) -> Any:
    """What `async for`, `anext` and `__await__` wait on has no frame of its own."""
    while type(awaited).__name__ in _WRAPPERS:
        awaited = gc.get_referents(awaited)[0]
    return awaited


def called_by_user() -> bool:
    """False for the standard library's own bookkeeping. Weak collections count as their user."""
    frame = outside_engine(sys._getframe())
    while frame is not None and frame.f_code.co_filename.endswith(("weakref.py", "weakrefset.py")):
        frame = frame.f_back
    return frame is not None and not is_stdlib(frame.f_code.co_filename)


def variables(frame: FrameType) -> dict[str, Any]:
    found = frame.f_locals
    copy = dict(found)
    if type(found) is dict and frame.f_code.co_flags & CO_OPTIMIZED:
        found.clear()  # before Python 3.13 the frame keeps this, and with it every old value
    return copy
