"""One scenario on a new object: what the explorer runs again and again."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any

from latchwork.errors import Violation
from latchwork.explorer import explore
from latchwork.primitives.boundaries import boundary
from latchwork.scheduler.strand import unobserved
from latchwork_audit import Raised
from latchwork_audit.calls import freeze

from .history import History
from .scenario import Operation, Scenario

_PATIENCE = 86_400.0  # virtual seconds, after which a call counts as waiting for good
_ARRIVAL = 0.006


def is_async(factory: Callable[[], Any], names: Collection[str]) -> bool:
    """Whether the object needs an event loop. Refuses one that lacks an operation."""
    awaited = unobserved((found := []).append)  # type: ignore[var-annotated]

    async def look() -> None:
        made = factory()
        target = await made if inspect.iscoroutine(made) else made
        methods = [_method(target, name) for name in names]
        awaited(target is not made or any(map(inspect.iscoroutinefunction, methods)))

    failure = explore(look, schedules=1, check=False).failure
    if failure is not None and failure.exception is not None:
        raise failure.exception
    return any(found)


def _method(target: object, name: str) -> Any:
    method = getattr(target, name, None)
    if method is None:
        method = getattr(target, f"__{name}__", None)
    if not callable(method):
        raise TypeError(f"{type(target).__name__} has no method {name!r}")
    return method


class Program:
    def __init__(self, factory: Callable[[], Any], history: History, scenario: Scenario) -> None:
        self._factory = factory
        self._history = history
        self._phases = scenario.phases()
        self.undecided = ""  # why the auditor gave no verdict on some history

    def with_threads(self) -> None:
        self._history.clear()
        target = self._factory()
        for lanes in self._phases:
            threads = [
                threading.Thread(target=self._thread, args=(target, *lane), name=lane[0])
                for lane in lanes
            ]
            for thread in threads:
                thread.daemon = True
                thread.start()
            for thread in threads:
                thread.join(_PATIENCE)
            if self._history.has_waiting_calls():
                break
        if self._is_stuck():
            for thread in threads:
                thread.join()  # the scheduler explains who waits for what

    async def with_tasks(self) -> None:
        self._history.clear()
        made = self._factory()
        target = await made if inspect.iscoroutine(made) else made
        for lanes in self._phases:
            tasks = [
                asyncio.create_task(self._task(target, *lane, _ARRIVAL / number), name=lane[0])
                for number, lane in enumerate(lanes, 1)
            ]
            await asyncio.wait(tasks, timeout=_PATIENCE)
            if self._history.has_waiting_calls():
                break
        if self._is_stuck():
            await asyncio.wait(tasks)

    def _thread(self, target: object, lane: str, operations: Sequence[Operation]) -> None:
        for operation in operations:
            call = self._call(target, lane, operation)
            try:
                call.send(None)
            except StopIteration:
                continue
            raise TypeError(f"{operation[0]}() returns a coroutine: declare it with async def")

    async def _task(
        self, target: object, lane: str, operations: Sequence[Operation], delay: float
    ) -> None:
        """Ready tasks keep their order, so each call arrives on a timer, as I/O would.

        Later lanes are due sooner, so that stalls reach every order of arrival.
        """
        for operation in operations:
            await asyncio.sleep(delay)
            await self._call(target, lane, operation)

    async def _call(self, target: object, lane: str, operation: Operation) -> None:
        method = _method(target, operation[0])
        boundary("call")
        call = self._history.called(lane, operation)
        try:
            result = method(*operation[1:])
            if inspect.iscoroutine(result):
                result = await result
        except Exception as error:
            result = Raised(type(error).__name__)
        # Copied before the call counts as over, in case it is one of the object's own lists.
        result = freeze(result)
        boundary("return")
        self._history.returned(call, result)

    @unobserved
    def _is_stuck(self) -> bool:
        """Whether a call waits that should not. Raises if a result is wrong."""
        outcome = self._history.judge()
        if outcome.witness is not None:
            raise Violation(f"not linearizable\n{outcome.witness}")
        self.undecided = self.undecided or outcome.reason
        return self._history.has_waiting_calls() and not self._history.waits_rightly()
