"""Pickles code for a cluster so that it arrives as the same program.

Left to itself, cloudpickle gives a nested function its own copy of each global and `nonlocal`
variable, which would hide the races on them, and drops the file name, by which sites are known.
"""

import importlib
import io
import marshal
import sys
from contextlib import ExitStack, suppress
from functools import cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]


def dumps(obj: object) -> bytes:
    with io.BytesIO() as file, ExitStack() as cleanup:
        _Pickler(file, cleanup).dump(obj)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, cleanup: ExitStack) -> None:
        super().__init__(file)
        self._cleanup = cleanup
        self._can_find = cache(_can_find)

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is CodeType:
            return marshal.loads, (marshal.dumps(obj),)
        if type(obj) is CellType:
            contents = []
            with suppress(ValueError):
                contents.append(obj.cell_contents)
            return _empty_cell, (), contents, None, None, _fill_cell
        if type(obj) is FunctionType:
            return self._reduce_function(obj)
        if isinstance(obj, type):
            self._is_imported(sys.modules.get(obj.__module__))
        return super().reducer_override(obj)

    def _reduce_function(self, function: FunctionType) -> Any:
        home = sys.modules.get(function.__globals__.get("__name__", ""))
        is_imported = self._is_imported(home) and vars(home) is function.__globals__
        reduced = super().reducer_override(function)
        if reduced is NotImplemented:  # it goes by name
            return reduced
        make, (code, namespace, name, defaults, _), (attributes, slots), *rest = reduced
        if is_imported:
            namespace, slots["__globals__"] = _Namespace(function.__globals__["__name__"]), {}
        arguments = code, namespace, name, defaults, function.__closure__
        return make, arguments, (attributes, slots), *rest

    def _is_imported(self, module: ModuleType | None) -> bool:
        """Whether a worker can import it. If not, its functions and classes go by value."""
        by_value = {"__main__", *cloudpickle.cloudpickle.list_registry_pickle_by_value()}
        if module is None or module.__name__ in by_value:
            return False
        if self._can_find(module.__name__.partition(".")[0]):
            return True
        cloudpickle.register_pickle_by_value(module)
        self._cleanup.callback(cloudpickle.unregister_pickle_by_value, module)
        return False


def _can_find(package: str) -> bool:
    """Not `importlib.util.find_spec`, which is content with `sys.modules`."""
    return any(finder.find_spec(package, None) for finder in sys.meta_path)


class _Namespace:
    """Arrives as the globals of the worker's own module."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __reduce__(self) -> tuple[Any, ...]:
        return _globals_of, (self._module,)


def _globals_of(module: str) -> dict[str, Any]:
    return vars(importlib.import_module(module))


def _empty_cell() -> CellType:
    return CellType()


def _fill_cell(cell: CellType, contents: list[object]) -> None:
    if contents:
        cell.cell_contents = contents[0]
