"""Inserts a call to a hook before each instruction that may touch shared state.

The original instructions stay, in their own frame and on their own lines, so the code behaves as
before. Working on bytecode also covers code with no source, and code that pytest has rewritten.
"""

import dis
import inspect
import os
import sys
import zlib
from collections.abc import Callable
from types import CodeType
from typing import Any

from latchwork.instrumentation import footprint
from latchwork.instrumentation.bytecode import (
    Instruction,
    Label,
    decode,
    encode,
    loads_method,
    stack_shapes,
)
from latchwork.instrumentation.hooks import data, edges, flow, lives
from latchwork.memory.heap import DEATHS_MATTER, Flag
from latchwork.memory.kinds import ATOMS
from latchwork.memory.sharing import SHARING
from latchwork.scheduler import frames, spinning
from latchwork.scheduler.step import Site

NEWEST_PYTHON = (3, 15)
MARK = object()  # the last constant of all rewritten code
_VERSION = sys.version_info[:2]
_NULL_ON_TOP = _VERSION >= (3, 13)  # of the callable, where it used to lie below
_ITERATOR_SLOTS = 2 if _VERSION >= (3, 15) else 1
_FORWARD = "_FORWARD" if _VERSION == (3, 11) else ""
_OPERATORS: list[str] = [symbol for _, symbol in dis._nb_ops]  # type: ignore[attr-defined]

_CONSTANTS = {"LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"}
_GIVES_BOOL = {"IS_OP", "CONTAINS_OP", "COMPARE_OP", "CHECK_EXC_MATCH", "UNARY_NOT"}
_TRUTH_TESTS = (
    {"TO_BOOL"}
    if "TO_BOOL" in dis.opmap
    else {name for name in dis.opmap if "IF_TRUE" in name or "IF_FALSE" in name} | {"UNARY_NOT"}
)
# instruction -> the stack slots that it reads, counted from the top
_SHALLOW_READS = {
    **dict.fromkeys(("UNARY_NEGATIVE", "UNARY_POSITIVE", "UNARY_INVERT", "GET_LEN"), (1,)),
    **dict.fromkeys(("UNPACK_SEQUENCE", "UNPACK_EX", "LIST_EXTEND", "SET_UPDATE"), (1,)),
    **dict.fromkeys(("DICT_UPDATE", "DICT_MERGE", "SET_ADD"), (1,)),
    "MAP_ADD": (2,),
    "MATCH_KEYS": (2,),
    "BINARY_SLICE": (3,),
}
_FORMATS = {
    "FORMAT_SIMPLE": (1,),
    "CONVERT_VALUE": (1,),
    "FORMAT_WITH_SPEC": (2,),
}
_CALL_SPECIAL_METHODS = {"GET_AITER", "BEFORE_ASYNC_WITH"}
_BUILDERS = {"BUILD_LIST", "BUILD_SET", "BUILD_MAP", "BUILD_CONST_KEY_MAP"}
_CALLS = {"CALL", "CALL_KW", "CALL_FUNCTION_EX"}


def rewrite(code: CodeType, rewrite_nested: Callable[[CodeType], CodeType]) -> CodeType:
    return _Rewriter(code, rewrite_nested).run()


class _Rewriter:
    def __init__(self, code: CodeType, rewrite_nested: Callable[[CodeType], CodeType]) -> None:
        self.code = code
        self.instructions, self.labels = decode(code)
        self.shapes = stack_shapes(self.instructions)
        self.constants = [rewrite_nested(c) if type(c) is CodeType else c for c in code.co_consts]
        self.constant_at: dict[int, int] = {}
        self.loops = [
            (jump.target.index, index)
            for index, jump in enumerate(self.instructions)
            if jump.target and "BACKWARD" in jump.name and "NO_INTERRUPT" not in jump.name
        ]
        self.output: list[Instruction | Label] = []
        self.extra_stack = 6
        self.index = 0
        self.position = self.instructions[0].position
        self.variables = [*dict.fromkeys(code.co_varnames + code.co_cellvars), *code.co_freevars]
        self.is_generator = bool(
            code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR)
        )
        self.is_users = not frames.is_stdlib(code.co_filename)
        # Sites keep their keys when other code is edited or the project moves.
        identity = os.path.basename(code.co_filename), code.co_qualname, code.co_names
        self.key = zlib.crc32(code.co_code, zlib.crc32(ascii((identity, self.variables)).encode()))

    def run(self) -> CodeType:
        loop_heads = {head for head, _ in self.loops}
        for index, instruction in enumerate(self.instructions):
            self.index, self.position = index, instruction.position
            if self.index in self.labels:
                self.output.append(self.labels[self.index])
            reachable = self.index in self.shapes
            if reachable and index in loop_heads:
                self.loop_head(instruction)
            if reachable:
                self.before(instruction)
            self.keep(instruction)
            if reachable:
                self.after(instruction)
        return encode(self.code, self.output, [*self.constants, MARK], self.extra_stack)

    # What goes where

    def before(self, instruction: Instruction) -> None:
        name, arg = instruction.name, instruction.arg
        operator = _OPERATORS[arg] if name == "BINARY_OP" else ""
        if name in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            shift = name == "LOAD_ATTR" and _VERSION >= (3, 12)
            self.hook(data.get_attribute(self.site(), self.code.co_names[arg >> shift]), 1)
        elif name == "LOAD_SUPER_ATTR":
            self.hook(data.get_attribute(self.site(), self.code.co_names[arg >> 2]), 1)
        elif name == "STORE_ATTR":
            self.hook(data.set_attribute(self.site(), self.code.co_names[arg]), 1, 2)
        elif name == "DELETE_ATTR":
            self.hook(data.set_attribute(self.site(), self.code.co_names[arg]), 1)
        elif name.endswith(("_GLOBAL", "_NAME")) and name != "IMPORT_NAME":
            self.global_variable(name, self.code.co_names[arg >> (name == "LOAD_GLOBAL")])
        elif name in ("LOAD_DEREF", "STORE_DEREF", "DELETE_DEREF"):
            self.cell_variable(name != "LOAD_DEREF", arg)
        elif name == "BINARY_SUBSCR" or operator == "[]":
            self.unless_atoms(data.get_item(self.site()), (2, 1), guarded=(2,))
        elif name in ("STORE_SUBSCR", "DELETE_SUBSCR"):
            storing = name == "STORE_SUBSCR"
            self.hook(data.set_item(self.site(), storing), 2, 1, *[3] * storing)
        elif name == "STORE_SLICE":
            self.hook(data.update(self.site()), 3, 4)
        elif name == "CONTAINS_OP":
            self.unless_atoms(data.contains(self.site()), (1, 2))
        elif operator:
            in_place = operator.endswith("=")
            reach = footprint.NESTED if operator == "%" else footprint.ITEMS
            hook = data.update(self.site()) if in_place else data.read(self.site(), reach)
            self.unless_atoms(hook, (2, 1))
        elif name in _SHALLOW_READS:
            self.unless_atoms(data.read(self.site(), footprint.TOP), _SHALLOW_READS[name])
        elif name == "COMPARE_OP":
            self.unless_atoms(data.compare(self.site()), (2, 1))
        elif name in _FORMATS:
            self.unless_atoms(data.read(self.site(), footprint.TEXT), _FORMATS[name])
        elif name == "FORMAT_VALUE":
            self.unless_atoms(data.read(self.site(), footprint.TEXT), (2 if arg & 4 else 1,))
        elif name == "MATCH_CLASS":
            self.hook(data.match_class(self.site()), 3, 2)
        elif name in ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE"):
            if name != "YIELD_VALUE":
                self.edge("after")
            if self.code.co_flags & inspect.CO_GENERATOR and self.previous_name() != "SEND":
                self.hook(flow.yielding)
        elif name == "GET_AWAITABLE":
            self.hook(data.meet_operand, 1)
            self.if_set(edges.AWAITS_MATTER, lambda: self.hook(edges.watch_await, 1, replacing=1))
        elif name in _CALL_SPECIAL_METHODS or (name == "RAISE_VARARGS" and arg):
            self.hook(data.meet_operand, arg if name == "RAISE_VARARGS" else 1)
        elif name == "BEFORE_WITH" or (name == "COPY" and self.next_name() == "LOAD_SPECIAL"):
            self.hook(flow.enter, 1, replacing=1)
        elif name in ("GET_ITER", "GET_YIELD_FROM_ITER"):
            self.hook(flow.get_iterator(self.site()), 1, replacing=1)
        elif name == "FOR_ITER":
            can_suspend = self.code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
            hook = flow.advance(self.site(), self.shapes[self.index][0], bool(can_suspend))
            self.for_loop(hook)
        elif name == "SEND" and self.code.co_flags & inspect.CO_GENERATOR:
            self.hook(flow.advance(self.site(), 0, False), _ITERATOR_SLOTS + 1)
        elif name in ("KW_NAMES", "PRECALL", *_CALLS):
            self.call(instruction)
        elif name in _TRUTH_TESTS and self.previous_name() not in _GIVES_BOOL:
            self.unless_atoms(data.truth(self.site()), (1,))

    def keep(self, instruction: Instruction) -> None:
        if not loads_method(instruction):
            self.output.append(instruction)
            return
        # Load a bound method instead, so that the call's hook sees one whole callable.
        if instruction.name == "LOAD_METHOD":
            self.emit("LOAD_ATTR", instruction.arg)
        else:
            self.emit(instruction.name, instruction.arg - 1)
        self.emit("PUSH_NULL")
        if not _NULL_ON_TOP:
            self.emit("SWAP", 2)

    def after(self, instruction: Instruction) -> None:
        name = instruction.name
        if name in _BUILDERS:
            self.hook(lives.born, 1)
        elif name == "RESUME" and instruction.arg & 3 == 0:
            self.position = self.instructions[self.index + 1].position  # not the `def` line
            self.entry()
        elif self.is_users and self.may_drop_reference(name):
            in_loop = any(head <= self.index <= end for head, end in self.loops)
            self.if_set(
                DEATHS_MATTER, lambda: self.hook(lives.sweep, load=lambda: self.load(in_loop))
            )

    def may_drop_reference(self, name: str) -> bool:
        previous = self.previous_name()
        return (
            name.startswith("DELETE_")
            or (name == "POP_TOP" and previous in _CALLS)
            or (name.startswith("STORE_") and (previous in _CONSTANTS or previous in _CALLS))
        )

    def entry(self) -> None:
        cells = [i.arg for i in self.instructions[: self.index] if i.name == "MAKE_CELL"]
        if self.code.co_name == "__init__" and self.code.co_argcount:
            load = "LOAD_DEREF" if 0 in cells else "LOAD_FAST"
            self.hook(lives.initialising, load=lambda: self.emit(load, 0))
        for cell in cells:
            self.hook(lives.born, load=lambda: self.load_cell(cell))  # noqa: B023
        self.edge("before")

    def edge(self, edge: str) -> None:
        if not self.code.co_flags & inspect.CO_COROUTINE:  # those are seen where they are awaited
            self.if_set(edges.EDGES_MATTER, lambda: self.hook(edges.function_edge(edge)))

    def global_variable(self, instruction: str, variable: str) -> None:
        if instruction.startswith("LOAD"):
            hook = data.get_global(self.site(), variable)
            self.if_set(SHARING.field(variable), lambda: self.hook(hook))
        elif instruction.endswith("_GLOBAL") or self.code.co_name == "<module>":
            self.hook(data.set_global(self.site(), variable))

    def cell_variable(self, write: bool, cell: int) -> None:
        variable = self.variables[cell]
        hook = data.cell(self.site(), variable, write)
        if write:
            self.hook(hook, load=lambda: self.load_cell(cell))
        else:
            field = SHARING.field(variable)
            self.if_set(field, lambda: self.hook(hook, load=lambda: self.load_cell(cell)))

    def call(self, instruction: Instruction) -> None:
        if self.instructions[self.index - 1].name in ("KW_NAMES", "PRECALL"):
            return  # the hook went before the first of the instructions that make up the call
        if instruction.name == "KW_NAMES":
            instruction = self.instructions[self.index + 1]
        if instruction.name == "CALL_FUNCTION_EX":
            arguments = 2 if _VERSION >= (3, 14) else 1 + (instruction.arg & 1)
            callee = arguments + 1 + _NULL_ON_TOP
            hook = flow.call_unpacked(self.site(), self.site(variant=1))
            self.hook(hook, callee, arguments, replacing=callee)
            return
        names = instruction.name == "CALL_KW"
        count = instruction.arg
        depth, nulls = self.shapes[self.index]
        plain_call = not _NULL_ON_TOP and depth - count - 2 in nulls
        callee = count + names + (1 if plain_call else 2)
        slots = range(count + names, names, -1)
        self.hook(flow.call(self.site()), callee, *slots, replacing=callee)

    def for_loop(self, hook: Callable[..., object]) -> None:
        needed, skip = Label(), Label()
        self.test_type(_ITERATOR_SLOTS, spinning.COUNTED)
        self.emit(f"POP_JUMP{_FORWARD}_IF_FALSE", target=needed)
        self.unless_set(spinning.PROBING, skip)
        self.output.append(needed)
        self.hook(hook, _ITERATOR_SLOTS)
        self.output.append(skip)

    def loop_head(self, instruction: Instruction) -> None:
        head = self.index
        if instruction.name in ("FOR_ITER", "END_SEND"):
            return
        # A generator's or an `async for` loop's progress is its partner's, which cannot be seen.
        can_spin = instruction.name != "GET_ANEXT" and not (
            self.is_generator and any(i.name == "YIELD_VALUE" for i in self.instructions[head:])
        )
        self.hook(flow.loop(self.shapes[head][0], can_spin))

    # Emitting

    def site(self, variant: int = 0) -> Site:
        return SHARING.site(zlib.crc32(self.index.to_bytes(4), self.key + variant))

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
        self.emit("LOAD_FAST" if _VERSION >= (3, 13) else "LOAD_CLOSURE", cell)

    def invoke(self, count: int) -> None:
        if _VERSION == (3, 11):
            self.emit("PRECALL", count)
        self.emit("CALL", count)

    def hook(
        self,
        hook: Callable[..., object],
        *slots: int,
        replacing: int = 0,
        load: Callable[[], None] | None = None,
    ) -> None:
        """Call `hook` on copies of stack slots; its result may replace one of them."""
        self.extra_stack = max(self.extra_stack, len(slots) + 2)
        self.load(hook)
        for pushed, slot in enumerate(slots, 1):
            self.emit("COPY", slot + pushed)
        if load is not None:
            load()
        elif not slots:
            self.load(None)
        # The first argument sits where a method's `self` would, the same in every version.
        self.invoke(max(len(slots) - 1, 0))
        if replacing:
            self.emit("SWAP", replacing + 1)
        self.emit("POP_TOP")

    def if_set(self, flag: Flag, body: Callable[[], None]) -> None:
        skip = Label()
        self.unless_set(flag, skip)
        body()
        self.output.append(skip)

    def unless_set(self, flag: Flag, target: Label) -> None:
        self.load(flag)
        if "TO_BOOL" in dis.opmap:
            self.emit("TO_BOOL")
        self.emit(f"POP_JUMP{_FORWARD}_IF_FALSE", target=target)

    def test_type(self, slot: int, types: frozenset[Any]) -> None:
        """Push whether the exact type of a stack slot is among `types`."""
        if not _NULL_ON_TOP:
            self.emit("PUSH_NULL")
        self.load(type)
        if _NULL_ON_TOP:
            self.emit("PUSH_NULL")
        self.emit("COPY", slot + 2)
        self.invoke(1)
        self.load(types)
        self.emit("CONTAINS_OP", 0)

    def unless_atoms(
        self, hook: Callable[..., object], slots: tuple[int, ...], guarded: tuple[int, ...] = ()
    ) -> None:
        """Arithmetic on numbers and strings is common, and shares nothing: test for it inline."""
        guarded = guarded or slots
        if self.previous_name() in _CONSTANTS:
            guarded = tuple(slot for slot in guarded if slot != 1)
        if not guarded:
            return
        needed, skip = Label(), Label()
        for slot in guarded:
            self.test_type(slot, ATOMS)
            if slot == guarded[-1]:
                self.emit(f"POP_JUMP{_FORWARD}_IF_TRUE", target=skip)
            else:
                self.emit(f"POP_JUMP{_FORWARD}_IF_FALSE", target=needed)
        self.output.append(needed)
        self.hook(hook, *slots)
        self.output.append(skip)
