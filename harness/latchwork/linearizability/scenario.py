"""The calls to make on one object, and how Hypothesis draws them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from hypothesis import strategies as st

Operation = tuple[Any, ...]
"""A method's name, then its arguments."""
Lane = tuple[str, Sequence[Operation]]
"""A thread or task, and the calls that it makes one after another."""
Operations = Mapping[str, Sequence[st.SearchStrategy[Any]]]


class Scenario(NamedTuple):
    before: Sequence[Operation]
    racing: Sequence[Sequence[Operation]]
    after: Sequence[Operation]

    def phases(self) -> list[list[Lane]]:
        """The lanes of a phase run together, once those of the phase before have ended."""
        racers = [(f"racer-{number}", calls) for number, calls in enumerate(self.racing, 1)]
        phases = [[("before", self.before)], racers, [("after", self.after)]]
        return [busy for lanes in phases if (busy := [lane for lane in lanes if lane[1]])]

    def operations(self) -> Iterator[Operation]:
        for calls in (self.before, *self.racing, self.after):
            yield from calls

    def __str__(self) -> str:
        """As the argument that `check_linearizable` takes."""
        parts = {name: calls for name, calls in self._asdict().items() if calls}
        return f"scenario={parts!r}"


def given_scenario(parts: Mapping[str, Any]) -> Scenario:
    try:
        scenario = Scenario(**{"before": [], "racing": [], "after": [], **parts})
        names = [operation[0] for operation in scenario.operations() if type(operation) is tuple]
        if names and len(names) == len([*scenario.operations()]) and {*map(type, names)} == {str}:
            return scenario
    except (TypeError, IndexError):
        pass
    raise ValueError(
        'a scenario looks like {"before": [("put", 1)], "racing": [[("get",)], [("get",)]], '
        f'"after": [("get",)]}}, not {parts!r}'
    )


def scenarios(operations: Operations, threads: int, calls: int) -> st.SearchStrategy[Scenario]:
    if not (isinstance(operations, Mapping) and operations):
        raise ValueError("operations must map each method's name to strategies for its arguments")
    for name, arguments in operations.items():
        if not isinstance(arguments, list | tuple) or not all(
            isinstance(argument, st.SearchStrategy) for argument in arguments
        ):
            raise ValueError(
                f"operations[{name!r}] must be a list with one Hypothesis strategy for each "
                f"argument, not {arguments!r}"
            )
    operation = st.one_of([st.tuples(st.just(name), *args) for name, args in operations.items()])
    alone = st.lists(operation, max_size=calls)
    racer = st.lists(operation, min_size=1, max_size=calls)
    return st.builds(Scenario, alone, st.lists(racer, min_size=2, max_size=threads), alone)
