"""Calls, and the values that they carry."""

import json
from typing import Any

MAX_DEPTH = 100
DIGEST = "hmac:"
"""What the recorder's stand-in for a text begins with."""


class InputError(Exception):
    """Input that cannot be judged. The message names the cause and the place."""


class Raised:
    """The result of a call that raised the exception with this class name."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Raised) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<raises {self.name}>"


class _Any:
    def __eq__(self, other: object) -> bool:
        return not isinstance(other, Raised)

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "<anything>"

    def __reduce__(self) -> str:
        return "ANY"


class _Blocked:
    def __eq__(self, other: object) -> bool:
        return False

    def __repr__(self) -> str:
        return "<does not return>"


ANY: Any = _Any()
"""Equals every result but an exception. It is also the result of a call that never returned."""
BLOCKED: Any = _Blocked()
"""Equals no result: the call cannot return in this state."""


class Call:
    """One call, which took effect at some instant from `start` to `end`, both included.

    With no `end` it never returned: it took effect at some later time, or not at all. `where` is
    for reports alone: a line number, or a label such as "event 3".
    """

    __slots__ = ("args", "end", "op", "result", "start", "where")

    def __init__(
        self,
        op: str,
        args: tuple[Any, ...] = (),
        result: Any = ANY,
        start: float = 0,
        end: float | None = None,
        where: int | str = "",
    ) -> None:
        self.op = op
        self.args = args
        self.result = result
        self.start = start
        self.end = end
        self.where = where

    @property
    def place(self) -> str:
        if isinstance(self.where, int):
            return f"line {self.where}"
        return self.where or f"time {self.start}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (self.op, self.args, self.result, self.start, self.end, self.where)

    def unreturned(self) -> "Call":
        return Call(self.op, self.args, ANY, self.start, None, self.where)

    def __repr__(self) -> str:
        text = f"{self.op}({', '.join(map(show, self.args))})"
        if self.end is None:
            return f"{text}, never returned"
        return text if self.result is ANY else f"{text} -> {show(self.result)}"

    def to_json(self) -> dict[str, Any]:
        fields = {"place": self.place, "op": self.op, "args": plain(self.args)}
        if isinstance(self.result, Raised):
            fields["raised"] = self.result.name
        elif self.result is not ANY:
            fields["result"] = plain(self.result)
        return {**fields, "start": self.start, "end": self.end}


class FrozenDict(dict[Any, Any]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def freeze(value: Any, depth: int = 0) -> Any:
    """The value in hashable form, so that a model can keep it. Sets become sorted tuples."""
    if depth > MAX_DEPTH:
        raise InputError(f"a value is nested deeper than the limit of {MAX_DEPTH}")
    kind = type(value)
    if kind is list or kind is tuple:
        for item in value:
            if type(item) is not str:
                return tuple([freeze(item, depth + 1) for item in value])
        return tuple(value)
    if isinstance(value, dict):
        return FrozenDict({key: freeze(item, depth + 1) for key, item in value.items()})
    if kind is set or kind is frozenset:
        return tuple(sorted(value, key=repr))
    return value


def plain(value: Any) -> Any:
    """The value as JSON can hold it."""
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def show(value: Any, width: int = 160) -> str:
    """The value on one short line. The middle goes, since values tend to differ at an end."""
    if value is ANY or value is BLOCKED or isinstance(value, Raised):
        return repr(value)
    text = printable(json.dumps(plain(value), ensure_ascii=False))
    return text if len(text) <= width else f"{text[: width // 2]}...{text[-width // 2 :]}"


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a terminal or XML takes it as text."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
