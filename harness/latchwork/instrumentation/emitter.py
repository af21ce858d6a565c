"""Writes the instructions that call a hook or test a flag, as each Python spells them."""

import dis
import sys
from collections.abc import Callable, Sized
from types import CodeType
from typing import Any

from latchwork.instrumentation.bytecode import Instruction, Label, decode
from latchwork.memory.flags import Flag

VERSION = sys.version_info[:2]
NULL_ON_TOP = VERSION >= (3, 13)  # of the callable, where it used to lie below
FORWARD = "_FORWARD" if VERSION == (3, 11) else ""


class Emitter:
    def __init__(self, code: CodeType, constants: list[Any]) -> None:
        self.code = code
        self.constants = constants
        self.instructions, self.labels = decode(code)
        self.constant_at: dict[int, int] = {}
        self.output: list[Instruction | Label] = []
        self.extra_stack = 6
        self.index = 0  # of the original instruction that is being worked on
        self.position = self.instructions[0].position

    def previous_name(self) -> str:
        """The instruction that always runs just before this one, if there is one."""
        return "" if self.index in self.labels else self.instructions[self.index - 1].name

    def next_name(self) -> str:
        return self.instructions[self.index + 1].name

    def emit(self, name: str, arg: int = 0, target: Label | None = None) -> None:
        handler = self.instructions[self.index].handler
        self.output.append(Instruction(name, arg, self.position, handler, target))

    def load(self, constant: Any) -> None:
        if id(constant) not in self.constant_at:
            self.constant_at[id(constant)] = len(self.constants)
            self.constants.append(constant)
        self.emit("LOAD_CONST", self.constant_at[id(constant)])

    def load_cell(self, cell: int) -> None:
        self.emit("LOAD_FAST" if VERSION >= (3, 13) else "LOAD_CLOSURE", cell)

    def invoke(self, count: int) -> None:
        if VERSION == (3, 11):
            self.emit("PRECALL", count)
        self.emit("CALL", count)

    def hook(
        self,
        hook: Callable[..., object],
        *slots: int,
        replacing: int = 0,
        load: Callable[[], None] | None = None,
        packs: bool = False,
    ) -> None:
        """Call `hook` on copies of stack slots; its result may replace one of them."""
        self.ask(hook, slots, load, packs)
        if replacing:
            self.emit("SWAP", replacing + 1)
        self.emit("POP_TOP")

    def ask(
        self,
        hook: Callable[..., object],
        slots: tuple[int, ...],
        load: Callable[[], None] | None = None,
        packs: bool = False,
    ) -> None:
        """Push the hook's result. With `packs`, all slots but the first reach it as one tuple."""
        self.extra_stack = max(self.extra_stack, len(slots) + 2)
        self.load(hook)
        for pushed, slot in enumerate(slots, 1):
            self.emit("COPY", slot + pushed)
        if load is not None:
            load()
        elif not slots:
            self.load(None)
        if packs:
            self.emit("BUILD_TUPLE", len(slots) - 1)
        # The first argument sits where a method's `self` would, the same in every version.
        self.invoke(1 if packs else max(len(slots) - 1, 0))

    def if_set(self, flag: Flag, body: Callable[[], None]) -> None:
        skip = Label()
        self.jump_if(False, flag, skip)
        body()
        self.output.append(skip)

    def jump_if(self, is_set: bool, flag: Sized, target: Label) -> None:
        self.load(flag)
        if "TO_BOOL" in dis.opmap:
            self.emit("TO_BOOL")
        self.emit(f"POP_JUMP{FORWARD}_IF_{'TRUE' if is_set else 'FALSE'}", target=target)

    def test_type(self, slot: int, types: frozenset[Any]) -> None:
        """Push whether the exact type of a stack slot is among `types`."""
        self.test(type, lambda: self.emit("COPY", slot + 2), types)

    def test(self, function: object, load_argument: Callable[[], None], among: object) -> None:
        if not NULL_ON_TOP:
            self.emit("PUSH_NULL")
        self.load(function)
        if NULL_ON_TOP:
            self.emit("PUSH_NULL")
        load_argument()
        self.invoke(1)
        self.load(among)
        self.emit("CONTAINS_OP", 0)
