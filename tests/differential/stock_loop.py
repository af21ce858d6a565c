"""Runs a task program on asyncio's own loop, with a made-up clock, under every choice of stalls.

Only the clock, the selector and the executor are replaced, so whatever happens here can happen on
a real machine. Times are whole nanoseconds.
"""

import asyncio
import concurrent.futures
import sys
from types import SimpleNamespace

from .interleavings import HANG, TooLarge

SECOND = 10**9
TICK = 1000  # the time between two readings of the clock
ALLOWANCE = SECOND // 2 + 200 * TICK
# Iterations of the loop in which nothing is logged and no time passes: so many are a spin.
SPIN, LONGEST_SPIN = 9, 12
LONGEST_POLL = 12 * SECOND


class Ended(SystemExit):
    """Leaves the loop at once: asyncio lets no other kind of exception out of a callback."""


def required(program):
    """The outcomes of the stalls that a proof covers."""
    return set(_search(program, CoveredLoop, None, max_runs=600))


def impossible(program, outcomes):
    return {
        outcome
        for outcome in outcomes
        if not any(
            outcome in _search(program, kind, outcome, max_runs=30_000)
            for kind in (FineLoop, FinerLoop)
        )
    }


def _search(program, kind, goal, max_runs):
    code, trail = compile(program.source(), "<stock asyncio>", "exec"), []
    for _ in range(max_runs):
        yield kind(trail, goal).outcome(code)
        while trail and len(trail[-1]) == 1:
            trail.pop()
        if not trail:
            return
        trail[-1].pop(0)
    raise TooLarge


class Worker:
    """A thread, simulated: the loop runs its steps one by one wherever it could be preempted."""

    def __init__(self, steps):
        self.future = concurrent.futures.Future()
        self.steps = [*steps, lambda: self.future.set_result(None)]
        self.wakes = 0


class CoveredLoop(asyncio.BaseEventLoop):
    """`trail` holds, for each choice so far, the options still to try. The first is taken."""

    def __init__(self, trail, goal):
        super().__init__()
        self.trail, self.goal = trail, goal
        self.chosen = self.now = self.stalled = self.reads = self.idle = 0
        self.workers, self.result = [], None
        self.over = self.in_worker = False
        self._clock_resolution = 0.5 / SECOND
        self._selector = SimpleNamespace(select=self.select)

    def outcome(self, code):
        space = {"record": self.end}
        exec(code, space)
        space.update(in_thread=self.in_thread, new_log=lambda: Log(self))
        self.set_exception_handler(lambda *ignored: None)
        try:
            self.run_until_complete(space["main"]())
        except Ended:
            self.discard_tasks()
        self.close()
        return self.result

    def discard_tasks(self):
        for task in asyncio.all_tasks(self):
            for _ in range(5):  # each `await` in a `finally` needs another go
                try:
                    task.get_coro().close()
                except (RuntimeError, Ended):
                    continue

    def end(self, result):
        if not self.over:
            self.over, self.result = True, result
        raise Ended

    def choose(self, options):
        if len(options) == 1 or self.over:
            return options[0]
        if self.chosen == len(self.trail):
            self.trail.append(list(options))
        self.chosen += 1
        return self.trail[self.chosen - 1][0]

    # Time

    def deadlines(self):
        timers = [
            round(timer.when() * SECOND) for timer in self._scheduled if not timer.cancelled()
        ]
        return timers + [worker.wakes for worker in self.workers if worker.wakes > self.now]

    def stall(self, times):
        horizon = self.now + ALLOWANCE - self.stalled
        time = self.choose([self.now, *sorted({t for t in times if self.now < t <= horizon})])
        self.stalled += time - self.now
        self.idle *= time == self.now
        self.now = time

    def time(self):
        caller = sys._getframe(1)
        if caller.f_code.co_name != "_run_once":  # whose stalls are in `select`
            self.read_clock(caller.f_locals.get("delay", 0))
        return self.now / SECOND

    def read_clock(self, delay):
        """The reader is about to set a timer `delay` seconds long."""
        self.preempt()
        self.stall(self.stalls_before_timer(round(delay * SECOND)))
        self.tick()

    def stalls_before_timer(self, delay):
        if not delay:
            return []  # `asyncio.timeout` checks its own deadline, which is not yet pending
        return [time for deadline in self.deadlines() for time in (deadline, deadline - delay)]

    def tick(self):
        """Of timers that are due within microseconds, the one that was set last fires last."""
        self.reads += 1
        self.now += self.reads * TICK - self.now % (SECOND // 1000)

    def select(self, timeout):
        self.preempt()
        self.end_spin()
        while timeout != 0 and not self._ready and not self.timer_is_due():
            if runnable := self.runnable():
                self.stall(self.deadlines())
                if not self.timer_is_due():
                    self.advance(self.choose(range(len(runnable))))
            elif deadlines := self.deadlines():
                self.now, self.idle = min(deadlines), 0
            else:
                self.end(HANG)
        self.preempt()
        self.stall(self.deadlines())
        return []

    def end_spin(self):
        """Tasks that only spin let time pass, and a timer may then fire anywhere in their loops."""
        self.idle += 1
        if self.now > LONGEST_POLL:
            self.end(HANG)
        if self.idle >= SPIN and self.choose([True, False][: 1 + (self.idle < LONGEST_SPIN)]):
            if self.runnable():
                self.advance(0)
            elif deadlines := self.deadlines():
                self.now, self.idle = max(self.now, min(deadlines)), 0
            else:
                self.end(HANG)

    def timer_is_due(self):
        return any(deadline <= self.now for deadline in self.deadlines())

    def _process_events(self, events):
        pass

    def _write_to_self(self):
        pass

    # Threads

    def in_thread(self, *steps):
        self.workers.append(worker := Worker(steps))
        worker.future.set_running_or_notify_cancel()
        return asyncio.wrap_future(worker.future, loop=self)

    def runnable(self):
        return [worker for worker in self.workers if worker.steps and worker.wakes <= self.now]

    def advance(self, number):
        worker = self.runnable()[number]
        step, self.in_worker, self.idle = worker.steps.pop(0), True, 0
        if callable(step):
            step()
        else:
            self.read_clock(step)
            worker.wakes = self.now + round(step * SECOND)
        self.in_worker = False

    def preempt(self):
        while self.workers and not (self.in_worker or self.over):
            self.stall(worker.wakes for worker in self.workers)
            number = self.choose(range(-1, len(self.runnable())))
            if number < 0:
                return
            self.advance(number)

    def call_soon(self, callback, *args, context=None):
        self.preempt()
        return super().call_soon(callback, *args, context=context)


class FineLoop(CoveredLoop):
    """Also puts a timer between two that are microseconds apart."""

    def stalls_before_timer(self, delay):
        gaps = [deadline - delay + side for deadline in self.deadlines() for side in (-30, 10)]
        return [*self.deadlines(), *gaps]

    def tick(self):
        self.now += 1


class FinerLoop(FineLoop):
    """Also stalls for lengths that no pending deadline suggests."""

    def stalls_before_timer(self, delay):
        lengths = range(SECOND // 20, ALLOWANCE, SECOND // 20)
        return [*super().stalls_before_timer(delay), *(self.now + length for length in lengths)]


class Log:
    """A shared list. A search for one outcome gives up as soon as the log departs from it."""

    def __init__(self, loop):
        self.loop, self.entries = loop, ()

    def append(self, entry):
        self.loop.preempt()
        self.entries += (entry,)
        self.loop.idle = 0
        goal = self.loop.goal
        if isinstance(goal, tuple) and goal[: len(self.entries)] != self.entries:
            self.loop.end(None)

    def __len__(self):
        self.loop.preempt()
        return len(self.entries)

    def __iter__(self):
        self.loop.preempt()
        return iter(self.entries)
