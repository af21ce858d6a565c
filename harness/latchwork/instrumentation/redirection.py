"""Code that sends the calls of a Python function to its model, on controlled threads only."""

from types import CodeType, FunctionType
from typing import Any

from latchwork.instrumentation.models import Model
from latchwork.instrumentation.ready import mark_ready, rewritten
from latchwork.scheduler.strand import call_unobserved, here

_redirections: dict[tuple[FunctionType, CodeType], CodeType] = {}
_observed: dict[FunctionType, FunctionType] = {}


def _template(*args: Any, **kwargs: Any) -> Any:
    # The code will run with another function's globals, so these constants are replaced.
    here: Any = "here"
    original: Any = "original"
    model: Any = "model"
    if here.strand is None:
        return original(*args, **kwargs)
    return model(original, *args, **kwargs)


def redirected(function: FunctionType, model: Model) -> CodeType:
    code = function.__code__
    if (function, code) not in _redirections:
        original = _with_code(function, mark_ready(code.replace()))
        values = {"here": here, "original": original, "model": model}
        template = _template.__code__
        constants = tuple(values.get(constant, constant) for constant in template.co_consts)
        _redirections[function, code] = mark_ready(
            template.replace(co_consts=constants, co_freevars=code.co_freevars)
        )
    return _redirections[function, code]


def observed(original: FunctionType) -> FunctionType:
    """For a model that wraps a function: the function's own code, instrumented."""
    if original not in _observed:
        code = call_unobserved(rewritten, original.__code__.replace())
        _observed[original] = _with_code(original, code)
    return _observed[original]


def _with_code(function: FunctionType, code: CodeType) -> FunctionType:
    name, defaults = function.__name__, function.__defaults__
    copy = FunctionType(code, function.__globals__, name, defaults, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
