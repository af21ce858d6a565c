"""As much of EDN as Jepsen's histories use. Keywords and symbols become strings."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ..calls import MAX_DEPTH, FrozenDict, InputError, show

_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|#\{|[][(){}"]|;.*|\\.\w*|[^][(){}",;\s\ufeff]+')
_INTEGER = re.compile(r"[-+]?[0-9]{1,4000}N?")
_FLOAT = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]+)?M?")
_CLOSERS = {"[": "]", "(": ")", "{": "}", "#{": "}"}
_CONSTANTS = {"nil": None, "true": True, "false": False}


class Parser:
    """Takes lines, and yields each whole value with the line on which it began.

    With `unwrap`, the items of an outermost list or vector are yielded one by one.
    """

    def __init__(self, unwrap: bool = False) -> None:
        self._unwrap = unwrap
        self._open: list[tuple[str, int, list[Any]]] = []
        self._atoms: dict[str, Any] = dict(_CONSTANTS)

    def feed(self, text: str, number: int) -> Iterator[tuple[int, Any]]:
        stack, atoms = self._open, self._atoms
        for token in _TOKEN.findall(text):
            began = number
            if token in atoms:
                value = atoms[token]
            elif token in _CLOSERS:
                if len(stack) == MAX_DEPTH:
                    raise InputError(f"line {number}: nested deeper than the limit of {MAX_DEPTH}")
                stack.append((token, number, []))
                continue
            elif token in "])}":
                if not stack or _CLOSERS[stack[-1][0]] != token:
                    raise InputError(f"line {number}: this {token} closes nothing")
                opener, began, items = stack.pop()
                if self._unwrap and not stack and token != "}":
                    continue
                value = _collection(opener, items, number)
            elif token[0] == ";" or (token[0] == "#" and token[1:2].isalpha()):
                continue  # a comment, or the tag of a record
            else:
                value = _atom(token, number)
                if len(atoms) < 10_000:
                    atoms[token] = value
            if not stack or (self._unwrap and len(stack) == 1 and stack[0][0] in "[("):
                yield began, value
            else:
                stack[-1][2].append(value)

    def finish(self) -> None:
        if self._open:
            opener, number, _ = self._open[-1]
            raise InputError(f"line {number}: cut short: its {opener} is never closed")


def _collection(opener: str, items: list[Any], number: int) -> Any:
    if opener == "#{":
        return tuple(sorted(items, key=repr))
    if opener != "{":
        return tuple(items)
    if len(items) % 2:
        raise InputError(f"line {number}: a map has a key with no value")
    return FrozenDict(zip(items[::2], items[1::2], strict=True))


def _atom(token: str, number: int) -> Any:
    if token[0] == '"':
        if len(token) > 1 and "\\" not in token:
            return token[1:-1]
        try:
            return json.loads(token, strict=False)
        except ValueError:
            raise InputError(f"line {number}: a string is cut short or has a bad escape") from None
    if token.startswith("#_"):
        raise InputError(f"line {number}: {show(token)}: discarded values are not supported")
    if _INTEGER.fullmatch(token):
        return int(token.rstrip("N"))
    return float(token.rstrip("M")) if _FLOAT.fullmatch(token) else token.removeprefix(":")
