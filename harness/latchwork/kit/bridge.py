"""How threads make the recorder's calls: directly, or on the event loop of an async session."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

Work = Coroutine[Any, Any, Any]
Perform = Callable[[Work], Any]


def perform_here(work: Work) -> Any:
    """Run a coroutine that never suspends."""
    try:
        work.send(None)
    except StopIteration as stop:
        return stop.value
    raise RuntimeError("a call on a session that is not async was suspended")


@contextmanager
def no_loop() -> Iterator[Perform]:
    yield perform_here


@contextmanager
def loop_in_a_thread() -> Iterator[Perform]:
    """Gives a function with which any thread runs a coroutine on one loop, and waits for it."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=_serve, args=(loop,), name="event-loop")
    thread.start()
    yield lambda work: asyncio.run_coroutine_threadsafe(work, loop).result()
    # No `finally`: after a failure the scheduler ends the loop's thread itself.
    loop.call_soon_threadsafe(loop.stop)
    thread.join()


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:  # Cancels the tasks that are left.
        runner.get_loop().run_forever()
