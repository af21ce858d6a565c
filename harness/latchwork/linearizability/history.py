"""The calls of one execution, and the auditor's verdict on them."""

from typing import Any

from latchwork.scheduler.strand import unobserved
from latchwork_audit import ANY, BLOCKED, Call, Outcome, Raised, check
from latchwork_audit.calls import freeze
from latchwork_audit.checker import as_model
from latchwork_audit.model import Model

from .scenario import Operation

# The built-in queue has no call that waits. One that would is its `get` that finds nothing.
_WAITS = Raised("Empty")


class History:
    """Its bookkeeping is unobserved, so that only the object's code is interleaved."""

    def __init__(self, model: Any) -> None:
        self._model = as_model(model)
        self.clear()

    @unobserved
    def clear(self) -> None:
        self._calls: list[Call] = []
        self._time = 0

    @unobserved
    def called(self, lane: str, operation: Operation) -> Call:
        self._time += 1
        self._calls.append(Call(operation[0], freeze(operation[1:]), ANY, self._time, None, lane))
        return self._calls[-1]

    @unobserved
    def returned(self, call: Call, result: object) -> None:
        self._time += 1
        call.result, call.end = result, self._time

    @unobserved
    def has_waiting_calls(self) -> bool:
        return any(call.end is None for call in self._calls)

    @unobserved
    def judge(self) -> Outcome:
        """Whether the results can be explained. A call that still waits may have had its effect."""
        return check(self._calls, self._model)

    @unobserved
    def waits_rightly(self) -> bool:
        """Whether the calls that returned can leave a state in which all the others would wait."""
        end = self._time + 1
        calls = [
            Call(call.op, call.args, _WAITS, end, end) if call.end is None else call
            for call in self._calls
        ]
        return check(calls, _Waiting(self._model)).verdict != "violation"


class _Waiting:
    """A model in which waiting is one more result."""

    def __init__(self, model: Model) -> None:
        self._step = model.step
        self.init = model.init
        self.partition = model.partition

    def step(self, state: Any, call: Call) -> tuple[Any, Any]:
        after, result = self._step(state, call)
        return after, _WAITS if result is BLOCKED and call.result is _WAITS else result
