"""A search whose every trace is judged by the auditor, and the case that it becomes."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any

from latchwork import ReplayError, Violation, explore, replay, unobserved
from latchwork.evidence import Case, Trace
from latchwork.evidence.cases import failure_record, search_record
from latchwork.report.explanation import Explanation
from latchwork_audit import Finding

from .scripted import Played, RealHang
from .subject import Role

_STALL = 0.5


class Search:
    """`trace` gives the latest execution's. One that passed is kept for each `ending`."""

    def __init__(
        self,
        role: Role,
        trace: Callable[[], Trace],
        ending: Callable[[Trace], Hashable] = lambda trace: None,
    ) -> None:
        self._role = role
        self._trace = trace
        self._ending = ending
        self._passed: dict[Hashable, Trace] = {}
        self._last_violating: Trace = []
        self._judged: dict[str, list[Finding]] = {}

    def judge(self) -> None:
        """The last thing that the explored function does."""
        if violations := self._violations():
            raise Violation(violations[0].message)

    def run(
        self,
        scenario: str,
        function: Callable[[], Any],
        schedules: int,
        seed: int,
        size: Mapping[str, int],
    ) -> Case:
        result = explore(
            function, budget=None, schedules=schedules, seed=seed, stall=_STALL, check=False
        )
        traces, failure = list(self._passed.values()), None
        if result.failure:
            # A subject with state that cannot be reset may not repeat itself; what it did stands.
            with suppress(ReplayError):
                replay(function, result.failure.token, check=False)
            violated = result.failure.kind == "violation"
            traces = [self._last_violating if violated else self._trace()]
            # A control's trace says it all, and the default run must not depend on the interpreter.
            if not (self._role.control and violated):
                failure = failure_record(result.failure.explanation)
        elif not traces:
            why = f"no schedule ran to its end: {result.reason}"
            raise RealHang(Played(self._trace(), failure_record(Explanation("deadlock", why))))
        bounds = {**size, "schedules": schedules, "stall": _STALL, "seed": seed}
        return self._role.case(
            scenario,
            kind="explored",
            verdict="fail" if result.failure else "pass",
            search=search_record(result.verdict, result.schedules, bounds, result.reason),
            events=traces[0],
            others=traces[1:],
            failure=failure,
        )

    @unobserved
    def _violations(self) -> list[Finding]:
        """Many schedules leave the same trace, which is judged once."""
        trace = self._trace()
        key = repr(trace)
        if key not in self._judged:
            self._judged[key] = self._role.violations(trace)
        if self._judged[key]:
            self._last_violating = trace
        else:
            self._passed.setdefault(self._ending(trace), trace)
        return self._judged[key]
