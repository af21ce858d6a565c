"""Loading the user's code that a command line names, as `FILE.py:Name` or `module:Name`."""

import difflib
import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import click

_MACHINERY = (
    "<frozen",
    f"{Path(importlib.__file__).parent}{os.sep}",
    f"{Path(__file__).parents[1]}{os.sep}",
)


class UnusableInput(click.ClickException):
    """Ends the command with its message and exit code 2."""

    exit_code = 2


def load_target(target: str) -> Any:
    """Import and return what `FILE.py:Name` or `module:Name` names. Name may have dots."""
    where, _, name = target.strip().rpartition(":")
    if not where or not all(part.isidentifier() for part in name.split(".")):
        raise UnusableInput(f"{target!r} is not of the form FILE.py:Name or module:Name")
    is_file = where.lower().endswith(".py") or Path(where).name != where
    found: Any = load_file(Path(where)) if is_file else _load_module(where)
    for part in name.split("."):
        if not hasattr(found, part):
            raise UnusableInput(f"{where} has no {name!r}{_suggestion(part, found)}")
        found = getattr(found, part)
    return found


def load_file(path: Path) -> ModuleType:
    """Import a file so that it finds its neighbours, its package and the working directory."""
    if not path.is_file():
        raise UnusableInput(f"{path}: no such file")
    file = path.resolve()
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    _make_importable(Path.cwd())
    _make_importable(root)
    package = file.parent.relative_to(root).parts
    name = ".".join(package if package and file.stem == "__init__" else (*package, file.stem))
    with _importing(str(path)):
        if "." not in file.stem and _origin(name) == file:
            return importlib.import_module(name)
        return _import_under_free_name(file)


def _load_module(name: str) -> ModuleType:
    _make_importable(Path.cwd())
    with _importing(name):
        return importlib.import_module(name)


def _make_importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _origin(name: str) -> Path | None:
    """The file that `import name` would give."""
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        return None
    return Path(spec.origin).resolve() if spec and spec.origin else None


def _import_under_free_name(file: Path) -> ModuleType:
    """Import a file whose own name belongs to another module, such as a user's `queue.py`."""
    name = file.stem.replace(".", "_") + "_"
    while name in sys.modules:
        if _origin(name) == file:
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError("not a Python file: its name must end in .py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


@contextmanager
def _importing(what: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise UnusableInput(f"cannot import {what}: {describe(error)}") from error


def describe(error: BaseException) -> str:
    """An exception on one line, with the place where the user's code raised it."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg} ({error.filename}, line {error.lineno})"
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_MACHINERY)
    ]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _suggestion(name: str, owner: object) -> str:
    close = difflib.get_close_matches(name, dir(owner), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
