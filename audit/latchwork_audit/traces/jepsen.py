"""Jepsen's histories, as log lines or as EDN maps."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..calls import ANY, Call, InputError, show
from .edn import Parser

_LOG_LINE = re.compile(
    r"(?:.*?(?: - |jepsen\.\w++: ))?\s*+(\d++|:nemesis)\s++:(\w++)\s++:(\S++)\s++(\S.*)"
)
_PART_OF_ONE = re.compile(r"\d\s++:(invoke|ok|fail|info)\b|jepsen\.util(: | - )\d++\s*+(:|$)")
_EXPECTED = "expected an EDN map with :process, :type and :f, or JSON with one object to a line"
_READS = ("read", "get", "dequeue")


class Entry(NamedTuple):
    line: int
    process: Any
    type: Any
    f: Any
    value: Any
    error: Any = None
    key: Any = None


def read_log(lines: Iterable[tuple[int, str]]) -> Iterator[Entry]:
    """Lines that are not about an operation, as in a whole jepsen.log, are skipped."""
    parsed: dict[str, tuple[Any, Any]] = {}
    for number, text in lines:
        if match := _LOG_LINE.match(text):
            process, kind, f, rest = match.groups()
            if process != ":nemesis":
                if rest not in parsed:
                    parsed[rest] = _value_and_error(rest, number)
                yield Entry(number, process, kind, f, *parsed[rest])
        elif text.strip() and (_PART_OF_ONE.search(text) or not text.endswith("\n")):
            raise InputError(f"line {number}: cut short: expected process, :type, :f and value")


def _value_and_error(text: str, number: int) -> tuple[Any, Any]:
    written, _, error = text.strip().partition("\t")
    parser = Parser()
    value, *rest = [item for _, item in parser.feed(written, number)] or [None]
    parser.finish()
    if type(value) is str and written[0] not in ':"':
        raise InputError(f"line {number}: cut short, or not a value: {show(written)}")
    return value, error or rest or None


def read_maps(lines: Iterable[tuple[int, str]]) -> Iterator[Entry]:
    parser = Parser(unwrap=True)
    for number, text in lines:
        for began, fields in parser.feed(text, number):
            if not isinstance(fields, dict) or not fields.keys() >= {"process", "type", "f"}:
                raise InputError(f"line {began}: {_EXPECTED}")
            if fields["process"] != "nemesis":
                yield Entry(began, *map(fields.get, Entry._fields[1:]))
    parser.finish()


def to_calls(entries: list[Entry]) -> list[tuple[Any, Call]]:
    """The calls, each with the name of its register where a test used many."""
    # jepsen.independent wraps each value as [key value], which shows where a read is invoked.
    independent = any(e.type == "invoke" and e.f == "read" and _is_pair(e.value) for e in entries)
    calls: dict[Call, Any] = {}
    opened: dict[Any, Call] = {}
    for time, (line, process, kind, f, value, error, key) in enumerate(entries):
        name = None
        if independent and _is_pair(value):
            name, value = value
        if kind == "invoke":
            if process in opened:
                raise InputError(f"line {line}: process {process} still has an open call")
            if f == "cas" and not _is_pair(value):
                raise InputError(f"line {line}: cas takes [old new], not {show(value)}")
            args = value if f == "cas" else () if f in _READS else (value,)
            args = args if key is None else (key, *args)
            call = opened[process] = Call(str(f), args, ANY, time, None, line)
            calls[call] = name
            continue
        if kind not in ("ok", "fail", "info"):
            raise InputError(f"line {line}: unknown type {show(kind)}")
        if process not in opened or opened[process].op != f:
            raise InputError(f"line {line}: a return with no call: process {process}, {show(f)}")
        call = opened.pop(process)
        if kind == "ok":
            call.result, call.end = value if f in _READS else True if f == "cas" else None, time
        elif kind == "fail" and f == "cas" and _is_pair(value) and error is None:
            call.result, call.end = False, time
        elif kind == "fail":
            del calls[call]  # it did not happen, and says nothing
    return [(name, call) for call, name in calls.items()]


def _is_pair(value: Any) -> bool:
    return type(value) is tuple and len(value) == 2
