"""Rewrites a found failure as a script, which outlives refactoring as a token does not."""

import itertools
import time
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from latchwork.instrumentation.calls import invoke
from latchwork.memory.sharing import SHARING
from latchwork.report.narrator import Event
from latchwork.scheduler.real_time import real
from latchwork.scripts.latches import Latch, short_name
from latchwork.scripts.script import Script, follow
from latchwork.search.session import Session
from latchwork.search.shrinker import signature

MAX_ATTEMPTS = 24
MAX_SECONDS = 2  # a script is a convenience, so a slow program does without
_SITE = SHARING.named_site("script")

Move = tuple[str, str, Latch | None]  # a method of Script, with its arguments


_OTHERS_RUN: Move = "sleep", "", None


def _party(lane: str, program: str) -> str:
    name = lane.partition(" (")[0]
    return "main" if name == program else name


def _latch(events: Sequence[Event], index: int) -> Latch:
    edge = events[index]
    assert edge.code is not None
    name = short_name(edge.code)
    nth = sum(
        (e.lane, e.action) == (edge.lane, edge.action) and e.code is edge.code
        for e in events[: index + 1]
    )
    return Latch(edge.action, ".".join(name.split(".")[-2:]), nth=nth)


def _edges_near(events: Sequence[Event], lane: str, index: int, count: int) -> list[int]:
    edges = [at for at, event in enumerate(events) if event.lane == lane and event.code]
    earlier, later = [at for at in edges if at < index], [at for at in edges if at > index]
    mixed = itertools.zip_longest(earlier[::-1], later)
    return [at for pair in mixed for at in pair if at is not None][:count]


def _candidates(events: Sequence[Event], program: str) -> Iterator[list[Move]]:
    """Each holds threads or tasks at the edges of functions while another runs on."""
    delays = [(at, e) for at, e in enumerate(events) if e.action == "preempted"]
    if 0 < len(delays) <= 3:  # earlier ones often only get the last thread going
        at, delay = delays[-1]
        first, second = _party(delay.lane, program), _party(delay.successor, program)
        for edge in _edges_near(events, delay.lane, at, 6):
            yield [("run", first, _latch(events, edge)), ("run", second, None)]
            yield [("run", first, _latch(events, edge)), _OTHERS_RUN]
        yield [("hold", first, None), ("run", second, None)]
        yield [("hold", first, None), _OTHERS_RUN]
        edges = [_edges_near(events, delay.lane, at, 2) for at, delay in delays]
        for chosen in itertools.product(*edges) if len(delays) > 1 else ():
            stops: list[Move] = [
                ("run", _party(events[edge].lane, program), _latch(events, edge)) for edge in chosen
            ]
            yield [*stops, ("run", second, None)]
    elif not delays:
        lanes = list(dict.fromkeys(event.lane for event in events if event.action == "resume"))
        for edge, event in reversed(list(enumerate(events))):
            if event.code is not None and event.lane in lanes:
                held: Move = "hold", _party(event.lane, program), _latch(events, edge)
                for other in lanes:
                    if other != event.lane and _party(other, program) != "main":
                        yield [held, ("run", _party(other, program), None)]


def find_script(
    session: Session, events: Sequence[Event], wanted: object, is_async: bool, name: str
) -> str | None:
    """The source of a script that has been run and fails in the same way, if there is one."""
    function, started = session.function, real.monotonic()
    for moves in itertools.islice(
        _candidates(events, "Task-1" if is_async else "main"), MAX_ATTEMPTS
    ):

        def direct(script: Script, moves: Any = moves) -> None:
            script.start("main", function)
            script.release("main")
            for method, party, latch in moves:
                if method == "sleep":
                    invoke(_SITE, time.sleep, session.stall)
                else:
                    getattr(script, method)(party, latch)

        with warnings.catch_warnings(action="ignore"):  # a wrong guess may run into any timeout
            execution, error = follow(session, direct)
        if error is None and signature(execution) == wanted:
            return _source(name, moves, session.stall)
        if real.monotonic() - started > MAX_SECONDS or execution.cut:
            break
    return None


def _source(name: str, moves: list[Move], stall: float) -> str:
    lines = [f'script.start("main", {name})', 'script.release("main")']
    for method, party, latch in moves:
        if method == "sleep":
            lines.append(f"time.sleep({stall})  # virtual time, in which the others run")
            continue
        keyword = "until" if method == "run" else "at"
        where = "" if latch is None else f", {keyword}=latchwork.{latch}"
        lines.append(f"script.{method}({_quoted(party)}{where})")
    body = "".join(f"    {line}\n" for line in lines)
    return f"def schedule(script):\n{body}\nlatchwork.run_script(schedule)"


def _quoted(text: str) -> str:
    return f'"{text}"' if text.isprintable() and not set(text) & set('"\\') else repr(text)
