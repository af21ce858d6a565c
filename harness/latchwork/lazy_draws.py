"""Values that Hypothesis draws while a test runs, as `st.data()` and `st.randoms()` do.

Drawn inside a schedule, they would be undone with it, and Hypothesis would never vary them. So each
draw is made once, unobserved, and repeated in the other schedules.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hypothesis.control import _current_build_context

from latchwork.scheduler.strand import Strand, current, unobserved

_METHODS = "draw", "draw_boolean", "draw_bytes", "draw_float", "draw_integer", "draw_string"


@contextmanager
def repeating_draws() -> Iterator[None]:
    context = _current_build_context.value
    if context is None:
        yield
        return
    draws, namespace = _Draws(context), vars(context.data)
    namespace.update({name: draws.repeating(getattr(context.data, name)) for name in _METHODS})
    try:
        yield
    finally:
        for name in _METHODS:
            del namespace[name]


class _Draws:
    def __init__(self, context: Any) -> None:
        self._context = context
        self._made: dict[object, tuple[Any, BaseException | None]] = {}
        self._counts: dict[int, int] = {}  # of each thread's draws in the present execution
        self._execution: object = None

    def repeating(self, draw: Callable[..., Any]) -> Callable[..., Any]:
        def repeat(*args: Any, **kwargs: Any) -> Any:
            me: Strand | None = current()
            return draw(*args, **kwargs) if me is None else self._once(me, draw, args, kwargs)

        return repeat

    @unobserved
    def _once(self, me: Strand, draw: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if me.execution is not self._execution:
            self._execution, self._counts = me.execution, {}
        count = self._counts[me.key] = self._counts.get(me.key, 0) + 1
        key = me.key, count, draw.__name__, repr((args, kwargs))
        if key not in self._made:
            try:
                with _current_build_context.with_value(self._context):
                    self._made[key] = draw(*args, **kwargs), None
            except BaseException as error:
                self._made[key] = None, error
        value, raised = self._made[key]
        if raised is not None:
            raise raised
        return value
