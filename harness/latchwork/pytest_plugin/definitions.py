"""Which of a test's fixtures pytest keeps, and which are made again for each schedule.

What the plugin needs from the private side of pytest's fixtures is in this module.
"""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest
from _pytest.compat import NOTSET
from _pytest.fixtures import SubRequest
from _pytest.pathlib import rm_rf
from _pytest.scope import Scope

from latchwork.scheduler.strand import unobserved

Definition = Any  # pytest's FixtureDef


def is_async(function: Callable[..., object]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def is_built_in(definition: Definition, *names: str) -> bool:
    return definition.argname in names and definition.func.__module__.startswith("_pytest.")


class Definitions:
    def __init__(self, item: pytest.Function) -> None:
        self.item = item
        self.request: pytest.FixtureRequest = item._request
        self.arguments: Sequence[str] = item._fixtureinfo.argnames
        self.parameters: dict[str, Any] = item.callspec.params if hasattr(item, "callspec") else {}
        self._folder: Path | None = None

    def _overrides(self, name: str) -> Sequence[Definition]:
        """Those with this name, the nearest to the test first."""
        known = self.item._fixtureinfo.name2fixturedefs.get(name)
        manager = self.item.session._fixturemanager
        return (known or manager.getfixturedefs(name, self.item) or ())[::-1]

    @unobserved
    def fresh(self, name: str, depth: int = 0) -> Definition | None:
        """The definition to run in each schedule, `depth` overrides away, if there is one."""
        for definition in self._overrides(name)[depth : depth + 1]:
            if definition.scope == "function" and not is_built_in(definition, "tmp_path"):
                return definition
        return None

    @unobserved
    def kept(self, name: str, depth: int = 0) -> Any:
        """The value from pytest, which also reports a fixture that does not exist."""
        request = self.request
        for override in self._overrides(name)[:depth]:
            request = SubRequest(request, Scope.Function, NOTSET, 0, override, _ispytest=True)
        value = request.getfixturevalue(name)
        if name == "tmp_path" and is_built_in(self._overrides(name)[depth], name):
            self._folder = value
        return value

    def kept_async_fixture(self) -> str | None:
        names = self.item.fixturenames
        nearest = (definition for name in names for definition in self._overrides(name)[:1])
        kept = (definition for definition in nearest if definition.scope != "function")
        return next((d.argname for d in kept if is_async(inspect.unwrap(d.func))), None)

    def set_up_kept(self) -> None:
        for name in self.item.fixturenames:
            if self.fresh(name) is None:
                self.item.funcargs[name] = self.kept(name)
        if isinstance(
            factory := self.item.funcargs.get("tmp_path_factory"), pytest.TempPathFactory
        ):
            factory.getbasetemp()  # or each schedule would make one, and have it undone

    def empty_tmp_path(self) -> None:
        """One path serves all schedules, so that they behave alike and leave one folder behind."""
        folder = self._folder
        if folder is not None and not (folder.is_dir() and not any(folder.iterdir())):
            if folder.exists():
                rm_rf(folder)
            folder.mkdir(mode=0o700)
