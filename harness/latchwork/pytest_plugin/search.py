"""Searching one test, or each of its examples, and what came of it."""

import dataclasses
import hashlib
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from types import TracebackType
from typing import NoReturn

import pytest

from latchwork import outcomes
from latchwork.errors import NestedRunError, ReplayError
from latchwork.explorer import explore, replay
from latchwork.result import Failure, Result
from latchwork.scheduler import frames

from . import hooks
from .options import Options
from .program import Program


class Search:
    def __init__(self, item: pytest.Function, options: Options, has_examples: bool) -> None:
        self.item = item
        self.options = options
        self.token: str | None = item.config.getoption("latchwork_replay")
        self.passed: list[Result] = []
        self.failed: dict[object, Result] = {}  # the latest for each place at which the test fails
        self.not_explored = ""  # why the test ran as usual instead
        self.found_nothing = False  # so a failure in the report is the work of a hook
        self.misfit = ""  # why the token could not be replayed
        self.debug: Callable[[], object] | None = None  # stops in pdb at the failure
        self._has_examples = has_examples
        self._memory = _Memory(item, options)

    @cached_property
    def late_checks(self) -> list[str]:
        return hooks.late_checks(self.item)

    def result(self) -> Result | None:
        """One result for the whole test, unless it was skipped or not explored."""
        if self.failed:
            return list(self.failed.values())[-1]
        if self.not_explored or not self.passed:
            return None
        if not self._has_examples:
            return self.passed[0]
        proved = sum(result.verdict == "proved" for result in self.passed)
        reason = f"examples were drawn, and {proved} of {len(self.passed)} proved"
        return Result("sampled", sum(result.schedules for result in self.passed), reason=reason)

    def gap(self) -> str:
        """Why a test that passed, or one of its examples, was not proved."""
        if self.not_explored:
            return f"not explored: {self.not_explored}"
        return next((str(result) for result in self.passed if result.verdict != "proved"), "")

    def run(self, program: Program) -> None:
        """Raises what the test would under the failing schedule."""
        __tracebackhide__ = True
        try:
            result = self._search(program)
        except ReplayError as misfit:
            self.misfit = str(misfit)
            return
        finally:
            program.clean_up()
        error = result.failure.exception if result.failure else None
        if error is not None and outcomes.steers(error):
            raise _without_machinery(error)
        if isinstance(error, NestedRunError):
            self.not_explored = "it starts a search of its own"
            program.run_as_usual()
        elif result.failure is not None:
            self._fail(program, result, result.failure)
        elif program.has_ended:
            # A marked test may count on virtual time, but any other is meant to run as usual.
            if self.late_checks and not self.item.get_closest_marker("latchwork"):
                program.run_as_usual()  # so that they see its writes
            self.passed.append(result)
        elif program.discarded_by is not None:
            raise _without_machinery(program.discarded_by)
        else:  # its assertions must run all the same
            self.not_explored = result.reason
            program.run_as_usual()

    def _search(self, program: Program) -> Result:
        if self.token is not None:
            return replay(program.run, self.token, check=False)
        if self._memory.token is not None:
            with suppress(ReplayError):
                result = replay(program.run, self._memory.token, check=False)
                if result.failure is not None:
                    remark = "This schedule failed last time too, so it was tried first."
                    result.failure.explanation.remarks.append(remark)
                    return result
        result = explore(program.run, check=False, **self.options.for_explore())
        if result.failure is not None:
            with suppress(ReplayError):  # leaves this schedule's output and files to look at
                replay(program.run, result.failure.token, check=False)
        return result

    def _fail(self, program: Program, result: Result, failure: Failure) -> NoReturn:
        __tracebackhide__ = True
        self._memory.keep(failure.token)
        words = ["pytest", argument_for(self.item)]
        if not self.item.get_closest_marker("latchwork"):
            words.append("--latchwork")
        command = shlex.join([*words, "--latchwork-replay", failure.token])
        script = failure.script if program.stands_alone else None
        error = failure.exception
        place = error and (type(error), *(line.line for line in failure.explanation.where[-1:]))
        failure = dataclasses.replace(failure, replay=command, script=script)
        self.failed[place] = dataclasses.replace(result, failure=failure)
        if not self._has_examples:
            self.debug = partial(replay, program.run, failure.token, check=False, debug=True)
        if error is None:
            __tracebackhide__ = False  # or pytest remarks that there is no frame to show
            pytest.fail(f"{failure.kind.capitalize()}: {failure.message}", pytrace=False)
        raise _without_machinery(error)

    def forget_failure(self) -> None:
        if self.token is None and self._memory.token is not None:
            self._memory.keep(None)


def argument_for(item: pytest.Item) -> str:
    """What selects the test on a command line, from the folder in which pytest was started."""
    file = os.path.relpath(item.path, item.config.invocation_params.dir)
    return f"{file}::{item.nodeid.partition('::')[2]}"


class _Memory:
    """The token of a test's last failure, in pytest's cache."""

    def __init__(self, item: pytest.Item, options: Options) -> None:
        self._cache: pytest.Cache | None = getattr(item.config, "cache", None)
        # A token brings its own stalls and order, which other options may have ruled out.
        name = ascii((item.nodeid, options.stall, options.reorder))
        self._key = f"latchwork/{hashlib.sha256(name.encode()).hexdigest()[:32]}"
        self.token: str | None = self._cache.get(self._key, None) if self._cache else None

    def keep(self, token: str | None) -> None:
        if self._cache is not None:
            self._cache.set(self._key, token)


def _without_machinery(error: BaseException) -> BaseException:
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    kept = None
    for entry in reversed(entries):
        if not frames.is_machinery(entry.tb_frame.f_code.co_filename):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return error.with_traceback(kept)
