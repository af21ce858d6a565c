"""What the checker asks of a model."""

from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from .calls import Call, InputError, freeze, printable, show

Simplifier = Callable[[Any], Any]

DEAD_END: Any = object()
"""From `foresee`: no order of the remaining calls can succeed from this state."""


class Undecided(Exception):
    """There is no verdict, for the reason given."""


class Model:
    """A sequential specification: `init` and `step`, both pure. The rest are optional hints."""

    operations: ClassVar[Mapping[str, Container[int]]] = {}
    """Each operation, with the numbers of arguments that it takes."""

    implied: ClassVar[Mapping[str, Any]] = {}
    """The result of an operation whose line in a trace has none, where that is not null."""

    def init(self) -> Any:
        raise NotImplementedError

    def step(self, state: Any, call: Call) -> tuple[Any, Any]:
        """The next state, which is hashable, and the result that the call should have."""
        raise NotImplementedError

    def read_only(self, call: Call) -> bool:
        """Whether the call leaves every state unchanged in which it has this result."""
        return False

    def partition(self, call: Call) -> Hashable:
        """The part of the object that a call touches. Each part has a state of its own."""
        return None

    def foresee(self, states: Sequence[Any], calls: Sequence[Call]) -> Simplifier | None:
        """Given the present states and all remaining calls, a function that maps the states which
        those calls cannot tell apart to one stand-in, and hopeless states to DEAD_END."""
        return None

    def observes(self, call: Call) -> bool:
        """Whether the call's recorded result could ever disagree with the model."""
        return True

    def describe(self, state: Any) -> Any:
        """The state as a witness shows it."""
        return state

    def explain(self, state: Any, call: Call, previous: Call | None) -> tuple[str, Sequence[Call]]:
        """Why the call's result is wrong in this state, and the earlier calls to show for it."""
        return "", ()

    def admit(self, call: Call) -> None:
        """Refuse a call that is not one of this model's."""
        if call.op not in self.operations:
            raise unknown_operation(call, f"; the model has {', '.join(self.operations)}")
        if len(call.args) not in self.operations[call.op]:
            raise InputError(f"{call.place}: {call.op} does not take {len(call.args)} argument(s)")


class UserModel(Model):
    """Any object with `init` and `step`. A mistake in it is an error, and never a verdict."""

    def __init__(self, spec: Any) -> None:
        self._spec = spec
        self._admitted: set[str] = set()
        for name in ("init", "step"):
            if not callable(getattr(spec, name, None)):
                raise InputError(f"the model has no method {name}()")
        for hint in ("partition", "read_only", "describe"):
            if hasattr(spec, hint):
                setattr(self, hint, _guarded(hint, getattr(spec, hint)))

    def foresee(self, states: Sequence[Any], calls: Sequence[Call]) -> Simplifier | None:
        if not hasattr(self._spec, "foresee"):
            return None
        simplify = _guarded("foresee", self._spec.foresee)(states, calls)
        return simplify and _guarded("foresee", simplify)

    def init(self) -> Any:
        return _hashable(_guarded("init", self._spec.init)(), "init")

    def step(self, state: Any, call: Call) -> tuple[Any, Any]:
        try:
            outcome = self._spec.step(state, call)
        except Exception as error:
            raise InputError(f"{call.place}: the model's step() raised {error!r}") from error
        if outcome is None:
            raise unknown_operation(call, "; the model's step() returned None")
        if type(outcome) is not tuple or len(outcome) != 2:
            raise InputError(f"{call.place}: the model's step() must return (state, result)")
        return _hashable(outcome[0], "step"), freeze(outcome[1])

    def admit(self, call: Call) -> None:
        # The search may never step a call, so each operation is tried once here.
        if call.op not in self._admitted:
            outcome = ()
            with suppress(Exception):  # it may only make sense in a later state
                outcome = self._spec.step(self.init(), call)
            if outcome is None:
                raise unknown_operation(call, "; the model's step() returned None")
            self._admitted.add(call.op)


def unknown_operation(call: Call, detail: str) -> InputError:
    return InputError(f"{call.place}: unknown operation {show(call.op)}{printable(detail)}")


def _guarded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(*args: Any) -> Any:
        try:
            answer = function(*args)
            return freeze(answer) if name == "partition" else answer
        except Exception as error:
            raise InputError(f"the model's {name}() raised {error!r}") from error

    return guarded


def _hashable(state: Any, method: str) -> Any:
    try:
        hash(state)
    except TypeError as error:
        raise InputError(
            f"the model's {method}() returned a state that can be changed in place ({error}); "
            "use tuples and frozensets"
        ) from None
    return state
