"""The event loop that an async test shares with its fixtures, for one schedule."""

import asyncio
import contextvars
import inspect
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

import pytest


class SharedLoop:
    """It runs only while something async does, so plain fixtures may run it themselves."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner()
        self.loop = self._runner.get_loop()
        self.close = self._runner.close

    def run(self, coroutine: Coroutine[Any, Any, Any], name: str) -> Any:
        context = contextvars.copy_context()
        return self._wait(self.loop.create_task(coroutine, name=name, context=context), context)

    def _wait(self, future: "asyncio.Future[Any]", context: contextvars.Context) -> Any:
        value = self.loop.run_until_complete(future)
        for variable, setting in context.items():  # what a fixture sets, the test sees
            variable.set(setting)
        return value

    def set_up(self, made: Any, finalizers: list[Callable[[], object]]) -> Any:
        """The value of an async fixture, given the coroutine or generator that it returned."""
        if inspect.iscoroutine(made):
            return self.run(made, made.__name__)
        ready, ended = self.loop.create_future(), self.loop.create_future()
        context = contextvars.copy_context()
        task = self.loop.create_task(
            _around_test(made, ready, ended), name=made.__name__, context=context
        )
        task.add_done_callback(lambda _: None if ready.done() else ready.set_result(None))
        value = self._wait(ready, context)
        if task.done():
            task.result()

        def finish() -> None:
            if not ended.done():
                ended.set_result(None)
            self.loop.run_until_complete(task)

        finalizers.append(finish)
        return value


async def _around_test(
    fixture: AsyncGenerator[Any, None], ready: "asyncio.Future[Any]", ended: "asyncio.Future[None]"
) -> None:
    """Both halves run in one task, as a task group or cancel scope around the yield requires."""
    try:
        ready.set_result(await anext(fixture))
    except StopAsyncIteration:
        raise ValueError("an async fixture did not yield a value") from None
    try:
        await ended
    finally:
        async for _ in fixture:
            pytest.fail("a fixture function has more than one 'yield'")
