"""The register of callables that the scheduler runs its own version of.

Nothing is patched in any module: a call is redirected where it is made, so names that were bound
before the run are covered, and threads outside the run are not.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Model = Callable[..., Any]
M = TypeVar("M", bound=Model)

# By "module.qualified name". A model of a Python function gets the original as its first argument.
NATIVE: dict[str, Model] = {}
PYTHON: dict[str, Model] = {}
METHODS: dict[tuple[type, str], Model] = {}
CONTEXTS: dict[type, Model] = {}  # makes the stand-in for an object in a `with` statement


def _register(table: dict[Any, Model], keys: list[Any]) -> Callable[[M], M]:
    def register(model: M) -> M:
        table.update(dict.fromkeys(keys, model))
        return model

    return register


def models_native(*names: str) -> Callable[[M], M]:
    """For functions written in C, and for classes."""
    return _register(NATIVE, list(names))


def models_python(*names: str) -> Callable[[M], M]:
    return _register(PYTHON, list(names))


def models_method(cls: type, *names: str) -> Callable[[M], M]:
    return _register(METHODS, [(cls, name) for name in names])
