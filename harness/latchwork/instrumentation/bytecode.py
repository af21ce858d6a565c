"""Takes a code object apart into instructions, and puts edited instructions together again."""

import dis
import functools
import opcode
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

Position = tuple[int | None, int | None, int | None, int | None]

_EXTENDED_ARG = dis.opmap["EXTENDED_ARG"]
_sizes: Any = opcode._inline_cache_entries  # type: ignore[attr-defined]
_CACHES = {
    name: _sizes[code] if isinstance(_sizes, list) else _sizes.get(name, 0)
    for name, code in dis.opmap.items()
    if code < 256
}
_JUMPS = {dis.opname[code] for code in dis.hasjrel}
_BACKWARD = {name for name in _JUMPS if "BACKWARD" in name or name == "END_ASYNC_FOR"}


class Label:
    __slots__ = ("index", "offset")

    def __init__(self, index: int = -1) -> None:
        self.index = index  # of the original instruction that it marks
        self.offset = 0


class Handler(NamedTuple):
    target: Label
    depth_and_lasti: int


class Instruction:
    __slots__ = ("arg", "handler", "name", "position", "prefixes", "target")

    def __init__(
        self,
        name: str,
        arg: int,
        position: Position,
        handler: Handler | None,
        target: Label | None = None,
    ) -> None:
        self.name = name
        self.arg = arg
        self.prefixes = (arg.bit_length() - 1) // 8 if arg > 255 else 0  # EXTENDED_ARGs
        self.position = position
        self.handler = handler
        self.target = target


def decode(code: CodeType) -> tuple[list[Instruction], dict[int, Label]]:
    """The instructions, and the labels on them by index."""
    raw, positions = code.co_code, list(code.co_positions())
    labels: dict[int, Label] = {}
    handlers: dict[int, Handler] = {}
    numbers = _read_numbers(code.co_exceptiontable)
    for start, size, target, depth_and_lasti in zip(*[numbers] * 4, strict=True):
        handler = Handler(labels.setdefault(target, Label()), depth_and_lasti)
        handlers.update(dict.fromkeys(range(start, start + size), handler))

    instructions: list[Instruction] = []
    index_at: dict[int, int] = {}
    offset = arg = 0
    while 2 * offset < len(raw):
        index_at[offset] = len(instructions)
        name, arg = dis.opname[raw[2 * offset]], arg << 8 | raw[2 * offset + 1]
        if name == "EXTENDED_ARG":
            offset += 1
            continue
        position = positions[offset] if offset < len(positions) else (None, None, None, None)
        instruction = Instruction(
            name, 0 if name in _JUMPS else arg, position, handlers.get(offset)
        )
        offset += 1 + _CACHES[name]
        if name in _JUMPS:
            destination = offset - arg if name in _BACKWARD else offset + arg
            instruction.target = labels.setdefault(destination, Label())
        instructions.append(instruction)
        arg = 0
    for offset, label in labels.items():
        label.index = index_at[offset]
    return instructions, {label.index: label for label in labels.values()}


def loads_method(instruction: Instruction) -> bool:
    if "LOAD_METHOD" in _CACHES:
        return instruction.name == "LOAD_METHOD"
    return instruction.name in ("LOAD_ATTR", "LOAD_SUPER_ATTR") and bool(instruction.arg & 1)


def encode(
    original: CodeType, items: list[Instruction | Label], constants: list[Any], extra_stack: int
) -> CodeType:
    while _place_jumps(items):
        pass

    raw, lines, handlers = bytearray(), bytearray(), bytearray()
    line = original.co_firstlineno
    # Hooks take after the instruction that they go with, so both tables are written in runs.
    handler, handled_from = None, 0
    position: Position = (None, None, None, None)
    placed_from = 0
    for item in items:
        if type(item) is Instruction:
            if item.handler is not handler and item.handler != handler:
                _write_handler(handlers, handler, handled_from, len(raw) // 2)
                handler, handled_from = item.handler, len(raw) // 2
            if item.position is not position:
                line = _write_position(lines, position, len(raw) // 2 - placed_from, line)
                position, placed_from = item.position, len(raw) // 2
            if item.prefixes:
                for shift in range(item.prefixes, 0, -1):
                    raw += bytes((_EXTENDED_ARG, item.arg >> 8 * shift & 255))
            raw += _spelling(item.name, item.arg & 255)
    _write_handler(handlers, handler, handled_from, len(raw) // 2)
    _write_position(lines, position, len(raw) // 2 - placed_from, line)
    return original.replace(
        co_code=bytes(raw),
        co_consts=tuple(constants),
        co_linetable=bytes(lines),
        co_exceptiontable=bytes(handlers),
        co_stacksize=original.co_stacksize + extra_stack,
    )


@functools.cache
def _spelling(name: str, low_byte: int) -> bytes:
    return bytes((dis.opmap[name], low_byte)) + bytes(2 * _CACHES[name])


def _place_jumps(items: list[Instruction | Label]) -> bool:
    """Returns true if a jump had to grow, which moves the others."""
    offset, jumps = 0, []
    for item in items:
        if isinstance(item, Label):
            item.offset = offset
        else:
            offset += 1 + item.prefixes + _CACHES[item.name]
            if item.target is not None:
                jumps.append((item, item.target, offset))
    grew = False
    for jump, target, end in jumps:
        jump.arg = abs(target.offset - end)
        while jump.arg >> 8 * (1 + jump.prefixes):
            jump.prefixes += 1
            grew = True
    return grew


def _read_numbers(table: bytes) -> Iterator[int]:
    number = 0
    for byte in table:
        number = number << 6 | byte & 63
        if not byte & 64:
            yield number
            number = 0


def _write_handler(table: bytearray, handler: Handler | None, start: int, end: int) -> None:
    """Exception tables hold big-endian groups of six bits; the top bit starts an entry."""
    if handler is None:
        return
    first = len(table)
    for number in (start, end - start, handler.target.offset, handler.depth_and_lasti):
        for shift in range((number.bit_length() - 1) // 6 * 6, 0, -6):
            table.append(64 | number >> shift & 63)
        table.append(number & 63)
    table[first] |= 128


def _write_position(table: bytearray, position: Position, units: int, previous_line: int) -> int:
    """Line tables cover at most eight units an entry, in little-endian groups of six bits."""
    line, end_line, column, end_column = position
    while units:
        covered = min(units, 8)
        units -= covered
        if line is None:
            table.append(128 | 15 << 3 | covered - 1)
            continue
        table.append(128 | 14 << 3 | covered - 1)
        delta, previous_line = line - previous_line, line
        for number in (
            delta << 1 if delta >= 0 else -delta << 1 | 1,
            max((end_line or line) - line, 0),
            0 if column is None else column + 1,
            0 if end_column is None else end_column + 1,
        ):
            while number >= 64:
                table.append(64 | number & 63)
                number >>= 6
            table.append(number)
    return previous_line
