"""Runs coroutines under test, each time on a new loop."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from latchwork.instrumentation.calls import invoke
from latchwork.memory.sharing import SHARING
from latchwork.primitives.loop import Loop
from latchwork.scheduler.strand import current

_SITE = SHARING.named_site("asyncio.run")


def run_to_completion(main: Coroutine[Any, Any, Any], loop: Any = None) -> None:
    """As `asyncio.run`, but with no turn of the loop for clean-up that has nothing to do."""
    is_program, loop = loop is None, loop or Loop()
    task = loop.create_task(main, name=None if is_program else "event loop")
    loop.tasks_made -= not is_program  # tasks keep the numbers that they have under `explore`
    task.add_done_callback(_end_if_raised)
    invoke(_SITE, loop.run_until_complete, task)
    left = loop.unfinished_tasks()
    if left:
        for task in left:
            invoke(_SITE, task.cancel)
        invoke(_SITE, loop.run_until_complete, invoke(_SITE, asyncio.wait, left))
    if loop._asyncgens.data:
        invoke(_SITE, loop.run_until_complete, invoke(_SITE, loop.shutdown_asyncgens))
    if loop.task_register.pool_is_busy():
        invoke(_SITE, loop.run_until_complete, loop.shutdown_default_executor())
    # Idle workers need not be told to leave, as they would be if the pool were closed.
    loop._default_executor = None
    loop.close()


def _end_if_raised(task: Any) -> None:
    if not task.cancelled() and isinstance(error := task.exception(), Exception):
        current().task = task  # so that the report names it
        current().execution.fail(current(), error)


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
        self._tasks.append(task)
        return task

    def finish(self) -> None:
        self._loop.call_soon_threadsafe(self._script_ended.set_result, None)

    def _serve(self) -> None:
        run_to_completion(self._outlast_tasks(), self._loop)

    async def _outlast_tasks(self) -> None:
        await self._script_ended
        await invoke(_SITE, asyncio.wait, self._tasks)
