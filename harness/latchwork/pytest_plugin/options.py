"""A test's options: from its markers, else the command line, else pyproject.toml."""

import dataclasses
import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from latchwork.errors import ReplayError
from latchwork.search.token import Token

_ON_COMMAND_LINE = "budget", "seed", "stall"
_CONFIGURED = pytest.StashKey[dict[str, Any]]()


@dataclass(frozen=True)
class Options:
    budget: float | None = 10.0
    seed: int = 0
    schedules: int | None = None
    stall: float = 0.5
    reorder: bool = False
    require_proof: bool = False
    enabled: bool = True

    def for_explore(self) -> dict[str, Any]:
        options = dataclasses.asdict(self)
        del options["require_proof"], options["enabled"]
        return options


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


_FLAG = "true or false", lambda value: type(value) is bool
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "budget": ("a positive number of seconds", lambda v: v is None or (_is_number(v) and v > 0)),
    "seed": ("an integer", lambda v: type(v) is int),
    "schedules": ("a positive integer", lambda v: v is None or (type(v) is int and v > 0)),
    "stall": ("a number of seconds, zero or more", lambda v: _is_number(v) and 0 <= v < math.inf),
    **dict.fromkeys(("reorder", "require_proof", "enabled"), _FLAG),
}


def options_of(item: pytest.Item) -> Options:
    """Raises UsageError, which names the place, for an option that is unknown or wrong."""
    config = item.config
    if _CONFIGURED not in config.stash:
        given = {name: config.getoption(f"latchwork_{name}") for name in _ON_COMMAND_LINE}
        given = {name: value for name, value in given.items() if value is not None}
        config.stash[_CONFIGURED] = _from_file(config.rootpath) | _checked(
            given, "the command line"
        )
    chosen = dict(config.stash[_CONFIGURED])
    for marker in reversed(list(item.iter_markers("latchwork"))):
        if marker.args:
            raise pytest.UsageError("the latchwork marker takes options by name, as in budget=5")
        chosen |= _checked(marker.kwargs, "the latchwork marker")
    return Options(**chosen)


def _from_file(root: Path) -> dict[str, Any]:
    files = (folder / "pyproject.toml" for folder in (root, *root.parents))
    file = next(filter(Path.is_file, files), None)
    if file is None:
        return {}
    try:
        tools = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {})
        table = {
            name.replace("-", "_"): value for name, value in tools.get("latchwork", {}).items()
        }
    except (OSError, ValueError, AttributeError) as error:
        raise pytest.UsageError(f"cannot read [tool.latchwork] in {file}: {error}") from None
    return _checked(table, f"[tool.latchwork] in {file}")


def _checked(options: Mapping[str, Any], place: str) -> dict[str, Any]:
    for name, value in options.items():
        if name not in _RULES:
            raise pytest.UsageError(
                f"{place}: no option is named {name!r}; use {', '.join(_RULES)}"
            )
        wanted, fits = _RULES[name]
        if not fits(value):
            raise pytest.UsageError(f"{place}: {name} must be {wanted}, not {value!r}")
    return dict(options)


def check_token(token: str) -> None:
    try:
        Token.parse(token)
    except ReplayError as error:
        raise pytest.UsageError(f"--latchwork-replay: {error}") from None
