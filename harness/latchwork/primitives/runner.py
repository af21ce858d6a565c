"""Runs an `async def` under test, as `asyncio.run` would."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from latchwork.instrumentation.calls import invoke
from latchwork.memory.sharing import SHARING
from latchwork.primitives.loop import Loop
from latchwork.scheduler.strand import current

_SITE = SHARING.named_site("asyncio.run")


def run_to_completion(main: Coroutine[Any, Any, Any], loop: Loop | None = None) -> None:
    runner = invoke(_SITE, asyncio.Runner, loop_factory=lambda: loop or Loop())
    try:
        invoke(_SITE, runner.run, main)
    finally:
        invoke(_SITE, runner.close)


class TaskHost:
    """The loop, on a thread of its own, that runs the tasks which a script starts."""

    def __init__(self) -> None:
        self._loop = Loop()
        self._tasks: list[Any] = []
        self._script_ended = self._loop.create_future()
        thread = invoke(_SITE, threading.Thread, name="event loop", target=self._serve)
        invoke(_SITE, thread.start)

    def start(self, name: str, coroutine: Any) -> Any:
        self._loop.announce("start a task", wakes=True)
        task = self._loop.create_task(coroutine, name=name)
        task.add_done_callback(_fail_if_raised)
        self._tasks.append(task)
        return task

    def finish(self) -> None:
        self._loop.call_soon_threadsafe(self._script_ended.set_result, None)

    def _serve(self) -> None:
        run_to_completion(self._outlast_tasks(), self._loop)

    async def _outlast_tasks(self) -> None:
        await self._script_ended
        await invoke(_SITE, asyncio.wait, self._tasks)


def _fail_if_raised(task: Any) -> None:
    if not task.cancelled() and task.exception() is not None:
        current().execution.fail(current(), task.exception())
