"""Sessions with `async` methods, driven from threads."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any


@contextmanager
def sessions_on_a_loop(factory: Callable[[], Any]) -> Iterator[Callable[[], Any]]:
    """Run one event loop in a thread of its own, and give a factory of sessions that live on it."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=_serve, args=(loop,), name="event-loop")
    thread.start()
    yield lambda: _Bridge(loop, _call_on(loop, factory))
    # No `finally`: after a failure the scheduler ends the loop's thread itself.
    loop.call_soon_threadsafe(loop.stop)
    thread.join()


class _Bridge:
    """Each call is a task of its own, so overlapping calls interleave at every `await`."""

    def __init__(self, loop: asyncio.AbstractEventLoop, session: Any) -> None:
        self._loop = loop
        self._session = session

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(_call_on, self._loop, getattr(self._session, method))


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:  # Cancels the tasks that are left.
        runner.get_loop().run_forever()


def _call_on(loop: asyncio.AbstractEventLoop, function: Callable[..., Any], *args: object) -> Any:
    async def call() -> Any:
        returned = function(*args)
        return await returned if inspect.iscoroutine(returned) else returned

    return asyncio.run_coroutine_threadsafe(call(), loop).result()
