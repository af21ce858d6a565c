"""Cancel-then-late-complete, for any coroutine."""

import asyncio
import dataclasses
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from latchwork.explorer import explore, replay
from latchwork.result import Result
from latchwork.scheduler.strand import unobserved

T = TypeVar("T")


def cancel_anywhere(target: Coroutine[Any, Any, T] | asyncio.Task[T]) -> asyncio.Task[T]:
    """Have the search cancel a task at each of its suspension points, one for each schedule.

    One schedule leaves it alone. A coroutine is first made into a task.
    """
    task = target if isinstance(target, asyncio.Task) else asyncio.create_task(target)
    _mark(task)
    return task


@unobserved
def _mark(task: Any) -> None:
    if not hasattr(task.get_loop(), "to_cancel"):
        raise RuntimeError("cancel_anywhere works only in code that Latchwork is running")
    task.get_loop().to_cancel[task] = getattr(task.get_coro(), "cr_suspended", False)


def sweep_cancellation(
    operation: Callable[[], Coroutine[Any, Any, object]],
    verify: Callable[[], Awaitable[object] | object],
    *,
    token: str | None = None,
    check: bool = True,
    **options: Any,
) -> Result:
    """Cancel `operation()` at each suspension point in turn, and call `verify` once it has ended.

    Takes the options of `explore`. With `token`, replays that one schedule.
    """
    __tracebackhide__ = True

    async def cancelled_then_verified() -> None:
        task = cancel_anywhere(operation())
        await asyncio.wait([task])
        if not task.cancelled():
            task.result()
        outcome = verify()
        if inspect.isawaitable(outcome):
            outcome = await outcome
        if outcome is False:
            raise AssertionError("the check after cancellation returned False")

    if token is None:
        result = explore(cancelled_then_verified, check=False, **options)
    else:
        result = replay(cancelled_then_verified, token, check=False)
    if result.failure is not None:
        hint = f'latchwork.sweep_cancellation(..., token="{result.failure.token}")'
        failure = dataclasses.replace(result.failure, replay=hint, script=None)
        result = dataclasses.replace(result, failure=failure)
    return result.checked(check)
