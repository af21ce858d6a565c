"""`explore`, `replay` and `run_script`: the ways to run code under the scheduler."""

import inspect
import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from latchwork.errors import ReplayError
from latchwork.memory.sharing import SHARING
from latchwork.result import Result
from latchwork.scheduler.real_time import real
from latchwork.scripts.script import Script, follow
from latchwork.search import failures
from latchwork.search.searcher import Searcher
from latchwork.search.session import Session
from latchwork.search.token import Token, fingerprint


def explore(
    fn: Callable[[], Any],
    budget: float | None = 10.0,
    seed: int = 0,
    check: bool = True,
    *,
    schedules: int | None = None,
    stall: float = 0.5,
    reorder: bool = False,
    workers: int = 1,
    cluster: str | None = None,
) -> Result:
    """Search the schedules of `fn`, a `def` or `async def` that takes no arguments.

    budget: real seconds to search for, or None for no limit.
    schedules: the most schedules to run. A search bounded by this alone is reproducible.
    stall: the most virtual seconds by which runnable work is delayed in one execution.
    reorder: also run a loop's ready tasks in every order, for tests that use `sleep(0)` as I/O.
    workers: how many processes share the search, once it has proved to be long.
    cluster: the address of a Dask scheduler, whose workers then share the search.
    check: raise an AssertionError with the explanation if a schedule fails.
    """
    __tracebackhide__ = True
    _check_function(fn)
    for name, value in (("budget", budget), ("schedules", schedules)):
        if value is not None and not (isinstance(value, int | float) and value > 0):
            raise ValueError(f"{name} must be a positive number or None, not {value!r}")
    if not (isinstance(stall, int | float) and 0 <= stall < math.inf):
        raise ValueError(f"stall must be a number of seconds, zero or more, not {stall!r}")
    if not isinstance(seed, int):
        raise ValueError(f"seed must be an integer, not {seed!r}")

    session = Session(fn, round(stall, 6), seed, reorder)
    session.deadline = real.monotonic() + (budget or math.inf)
    max_schedules = schedules or math.inf
    judge = partial(_judge, max_schedules, max(budget or math.inf, 5))
    try:
        if workers == 1 and cluster is None:
            with session:
                searcher = Searcher(session, witness := failures.Witness())
                searcher.search(max_schedules)
                result = judge(searcher, witness)
        else:
            from latchwork.parallel import coordinator

            result = coordinator.search(session, max_schedules, workers, cluster, judge)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"Interrupted after {session.executions} schedules, with no verdict.")
        raise
    return result.checked(check)


def _judge(
    max_schedules: float, seconds_to_shrink: float, searcher: Searcher, witness: failures.Witness
) -> Result:
    session = searcher.session
    count = session.executions
    if searcher.failed is not None and witness.failure is not None:
        first = witness.failure
        if not searcher.blames_leftover_state():
            failure = failures.report(session, searcher.failed, first, seconds_to_shrink)
            return Result("failed", count, failure)
    if searcher.proved:
        return Result("proved", count)
    limit = "the limit on schedules was reached" if count >= max_schedules else "the budget ran out"
    return Result("sampled", count, reason=searcher.gap or limit)


def replay(fn: Callable[[], Any], token: str, check: bool = True, *, debug: bool = False) -> Result:
    """Run `fn` under the one schedule that `token` stands for.

    Raises ReplayError if the code no longer follows it. With `debug`, stops in pdb at the failure.
    """
    __tracebackhide__ = True
    _check_function(fn)
    parsed = Token.parse(token)
    witness = failures.Witness()
    if debug:
        from latchwork.search import debugger

        witness = failures.Witness(debugger.debug)
    with Session(fn, parsed.stall, parsed.seed, parsed.reorder) as session:
        session.exact_waits = parsed.exact_waits
        for departure in parsed.departures:
            if departure.site:
                SHARING.heat(SHARING.site(departure.site))
        execution, narrator = failures.narrate(session, parsed.departures, witness)
        count = session.executions
    if witness.failure is not None:
        failure = failures.with_token(witness.failure, fn, parsed)
        return Result("failed", count, failure).checked(check)
    if execution.cut:
        return Result("sampled", count, reason=execution.gap or "")
    if tuple(narrator.made) != parsed.departures or (
        not parsed.departures and fingerprint(execution) != parsed.fingerprint
    ):
        cause = "it has changed, or depends on state outside the run"
        if parsed.python != sys.version_info[1]:
            cause = f"the token was made by Python 3.{parsed.python}"
        raise ReplayError(f"the token no longer fits the code: {cause}. Explore it again.")
    reason = "one schedule was replayed, and it passed"
    if execution.heap.unstable_set:
        reason += f"; the order of the set at {execution.heap.unstable_set} may have differed"
    return Result("sampled", count, reason=reason)


def run_script(
    director: Callable[[Script], object], *, check: bool = True, restore: bool = False
) -> Result:
    """Run the one schedule that `director` spells out.

    Raises ScriptError if it cannot be followed. With `restore`, its writes to older objects are
    undone afterwards, as under `explore`.
    """
    __tracebackhide__ = True
    if not callable(director) or inspect.iscoroutinefunction(director):
        raise TypeError("a script is a plain function that takes one argument, the Script")
    witness = failures.Witness()
    with Session(lambda: None, stall=0, undoable=restore) as session:
        _, error = follow(session, director, witness)
    if error is not None:
        raise error
    if witness.failure is not None:
        return Result("failed", 1, witness.failure).checked(check)
    return Result("sampled", 1, reason="a script is one schedule")


def _check_function(fn: object) -> None:
    if not callable(fn):
        hint = "; pass the function itself, without calling it" if inspect.iscoroutine(fn) else ""
        raise TypeError(f"expected a function that takes no arguments, not {fn!r}{hint}")
    if inspect.isgeneratorfunction(fn) or inspect.isasyncgenfunction(fn):
        raise TypeError(f"{fn!r} is a generator, so calling it would run none of its code")
    if inspect.isfunction(fn) or inspect.ismethod(fn):
        for parameter in inspect.signature(fn, follow_wrapped=False).parameters.values():
            is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if parameter.default is parameter.empty and not is_variadic:
                name = fn.__name__
                raise TypeError(f"{name} must take no arguments, but needs {parameter.name!r}")
