"""A loop's tasks, and the exceptions from them that nobody has looked at."""

import asyncio
import weakref
from types import FunctionType
from typing import Any


class TaskRegister:
    def __init__(self) -> None:
        self.held: dict[Any, None] = {}  # unfinished, or with an exception still to be retrieved
        # Futures that stand for other work: in a pool, or under `gather` or `shield`.
        self.stand_ins: list[Any] = []
        self.may_have_failures = False
        self._released: list[weakref.ref[Any]] = []

    def note_callback(self, callback: Any, args: Any) -> None:
        """It has just run, and may have moved an exception to an outer future."""
        if type(callback) is not FunctionType or callback.__globals__ is not vars(asyncio.tasks):
            return
        names = callback.__code__.co_freevars
        if "outer" in names and callback.__closure__:
            outer = callback.__closure__[names.index("outer")].cell_contents
            if outer._log_traceback and isinstance(outer._exception, Exception):
                inner = args[0]
                if isinstance(inner, asyncio.Task) or inner in self.stand_ins:
                    self.stand_ins.append(outer)

    def pool_is_busy(self) -> bool:
        return any(not future.done() or future.cancelled() for future in self.stand_ins)

    def unobserved_failure(self) -> BaseException | None:
        released = filter(None, (reference() for reference in self._released))
        for future in [*self.held, *self.stand_ins, *released]:
            if future._log_traceback:
                error: BaseException = future.exception()
                if not isinstance(error, SystemExit | KeyboardInterrupt):  # those left the loop
                    return error
        return None

    def release_stand_ins(self) -> None:
        """Their results must not outlive the program's use of them."""
        self.stand_ins = [
            future
            for future in self.stand_ins
            if not future.done() or future.cancelled() or future._log_traceback
        ]

    def release_finished(self) -> None:
        """A task whose exception nobody retrieved then reports it as it dies."""
        self.release_stand_ins()
        for task in [task for task in self.held if task.done()]:
            del self.held[task]
            self._released.append(weakref.ref(task))
