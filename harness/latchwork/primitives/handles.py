"""The handles of a loop's callbacks, without asyncio's debugging."""

import asyncio
import contextvars
from typing import Any


class Handle(asyncio.Handle):
    __slots__ = ()
    _args: Any
    _loop: Any

    def __init__(self, callback: Any, args: Any, loop: Any, context: Any) -> None:
        self._callback = callback
        self._args = args
        self._loop = loop
        self._context = contextvars.copy_context() if context is None else context
        self._cancelled = False
        self._repr = self._source_traceback = None

    def cancel(self) -> None:
        if self._loop._execution.threaded and not self._cancelled:
            self._loop.touch_callbacks(write=True)
        self._cancelled = True
        self._callback = self._args = None

    def cancelled(self) -> bool:
        self._loop.touch_callbacks(write=False)
        return self._cancelled


class TimerHandle(asyncio.TimerHandle):
    __slots__ = ()
    _when: float
    __init__ = Handle.__init__
    cancel = Handle.cancel
    cancelled = Handle.cancelled
