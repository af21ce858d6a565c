"""Inserts a call to a hook before each instruction that may touch shared state.

The original instructions stay, in their own frame and on their own lines, so the code behaves as
before. Working on bytecode also covers code with no source, and code that pytest has rewritten.
"""

import dis
import inspect
import os
import zlib
from collections.abc import Callable
from types import CodeType, CoroutineType

from latchwork.instrumentation import accounting, control_flow, exempt, plain_copy
from latchwork.instrumentation.bytecode import (
    Instruction,
    Label,
    encode,
    loads_method,
)
from latchwork.instrumentation.emitter import FORWARD, NULL_ON_TOP, VERSION, Emitter
from latchwork.instrumentation.hooks import edges, flow, lives, loops, operators, variables
from latchwork.instrumentation.reach import ITEMS, LOOK_UP, TEXT, TOP
from latchwork.memory.flags import DEATHS_MATTER, DROPS_MATTER
from latchwork.memory.kinds import ATOMS
from latchwork.memory.sharing import SHARING
from latchwork.scheduler import frames, spinning
from latchwork.scheduler.step import Site

NEWEST_PYTHON = (3, 15)
MARK = object()  # the last constant of all rewritten code
_ITERATOR_SLOTS = 2 if VERSION >= (3, 15) else 1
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
_SUSPENDS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_COROUTINE = frozenset({CoroutineType})
_CALLS = {"CALL", "CALL_KW", "CALL_FUNCTION_EX"}


def rewrite(code: CodeType, rewrite_nested: Callable[[CodeType], CodeType]) -> CodeType:
    return _Rewriter(code, rewrite_nested).run()


class _Rewriter(Emitter):
    def __init__(self, code: CodeType, rewrite_nested: Callable[[CodeType], CodeType]) -> None:
        constants = [rewrite_nested(c) if type(c) is CodeType else c for c in code.co_consts]
        super().__init__(code, constants)
        self.shapes = control_flow.stack_shapes(self.instructions)
        self.loops = control_flow.loops(self.instructions)
        self.done: Label | None = None  # goes after the current instruction
        self.variables = [*dict.fromkeys(code.co_varnames + code.co_cellvars), *code.co_freevars]
        self.is_generator = bool(
            code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR)
        )
        self.is_users = not frames.is_stdlib(code.co_filename)
        self.is_of_primitives = plain_copy.is_of_primitives(code)
        # Sites keep their keys when other code is edited or the project moves.
        identity = os.path.basename(code.co_filename), code.co_qualname, code.co_names
        self.key = zlib.crc32(code.co_code, zlib.crc32(ascii((identity, self.variables)).encode()))

    def run(self) -> CodeType:
        loop_heads = {head for head, _ in self.loops}
        exits = control_flow.ways_out(self.instructions, set(filter(self.can_spin, loop_heads)))
        copy = plain_copy.PlainCopy(self) if plain_copy.applies(self.code) else None
        for index, instruction in enumerate(self.instructions):
            self.index, self.position = index, instruction.position
            if self.index in self.labels:
                self.output.append(self.labels[self.index])
            if copy:
                copy.before()
            reachable = self.index in self.shapes
            if reachable and index in loop_heads:
                self.loop_head(instruction)
            if index in exits:
                self.if_set(spinning.PROBING, lambda: self.hook(loops.past_loops))
            self.done = None
            if reachable:
                self.before(instruction)
            self.keep(instruction)
            if self.done is not None:
                self.output.append(self.done)
            if reachable:
                self.after(instruction)
                if copy:
                    copy.after(instruction)
        for instruction in copy.write() if copy else ():
            if instruction.name.startswith("RETURN_"):
                self.edge("after")
        return encode(self.code, self.output, [*self.constants, MARK], self.extra_stack)

    def before(self, instruction: Instruction) -> None:
        name, arg = instruction.name, instruction.arg
        operator = _OPERATORS[arg] if name == "BINARY_OP" else ""
        if name == "IS_OP" and "__code__" in (*self.code.co_names, *self.code.co_consts):
            for slot in (1, 2):
                self.hook(operators.as_written, slot, replacing=slot)
        if name in ("RETURN_VALUE", "RETURN_CONST", "DELETE_FAST"):
            self.drop()
        if name in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            shift = name == "LOAD_ATTR" and VERSION >= (3, 12)
            self.hook(variables.get_attribute(self.site(), self.code.co_names[arg >> shift]), 1)
        elif name == "LOAD_SUPER_ATTR":
            self.hook(variables.get_attribute(self.site(), self.code.co_names[arg >> 2]), 1)
        elif name == "STORE_ATTR":
            own = exempt.PRIMITIVES if self.is_of_primitives else None
            self.hook(variables.set_attribute(self.site(), self.code.co_names[arg], own), 1, 2)
        elif name == "DELETE_ATTR":
            self.hook(variables.delete_attribute(self.site(), self.code.co_names[arg]), 1)
        elif name == "IMPORT_NAME":
            self.hook(variables.import_module(self.site()))
        elif name.endswith(("_GLOBAL", "_NAME")):
            self.global_variable(name, self.code.co_names[arg >> (name == "LOAD_GLOBAL")])
        elif name in ("LOAD_DEREF", "STORE_DEREF", "DELETE_DEREF"):
            self.cell_variable(name != "LOAD_DEREF", arg)
        elif name == "BINARY_SUBSCR" or operator == "[]":
            hook = operators.get_item(self.site())
            self.unless_atoms(hook, (2, 1), guarded=(2,), may_make_list=self.follows_slice())
        elif name in ("STORE_SUBSCR", "DELETE_SUBSCR"):
            storing = name == "STORE_SUBSCR"
            self.hook(operators.set_item(self.site(), storing), 2, 1, *[3] * storing)
        elif name == "STORE_SLICE":
            self.hook(operators.update(self.site()), 3, 4)
        elif name == "CONTAINS_OP":
            self.unless_atoms(operators.contains(self.site()), (1, 2))
        elif operator:
            in_place = operator.endswith("=")
            reach = LOOK_UP if operator == "%" else ITEMS
            hook = (
                operators.update(self.site()) if in_place else operators.operate(self.site(), reach)
            )
            self.unless_atoms(hook, (2, 1), may_make_list=operator in ("+", "*"))
        elif name in _SHALLOW_READS:
            hook = operators.read(self.site(), TOP)
            self.unless_atoms(hook, _SHALLOW_READS[name], may_make_list=name == "BINARY_SLICE")
        elif name == "COMPARE_OP":
            self.unless_atoms(operators.compare(self.site()), (2, 1))
        elif name in _FORMATS:
            self.unless_atoms(operators.read(self.site(), TEXT), _FORMATS[name])
        elif name == "FORMAT_VALUE":
            self.unless_atoms(operators.read(self.site(), TEXT), (2 if arg & 4 else 1,))
        elif name == "MATCH_CLASS":
            self.hook(operators.match_class(self.site()), 3, 2)
        elif name in ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE"):
            if name != "YIELD_VALUE":
                self.edge("after")
            if not self.code.co_flags & inspect.CO_OPTIMIZED:
                self.hook(lives.namespace_finished)
            if self.code.co_flags & inspect.CO_GENERATOR and self.previous_name() != "SEND":
                self.hook(flow.yielding, *[1] * (name != "RETURN_CONST"))
            elif name == "RETURN_VALUE" and not self.code.co_flags & _SUSPENDS:
                self.if_set(accounting.RESULTS_MATTER, lambda: self.hook(flow.returning, 1))
        elif name == "GET_AWAITABLE":
            self.test_type(1, _COROUTINE)
            self.emit(f"POP_JUMP{FORWARD}_IF_TRUE", target=(known := Label()))
            self.hook(operators.meet_operand, 1)
            self.output.append(known)
            self.if_set(edges.AWAITS_MATTER, lambda: self.hook(edges.watch_await, 1, replacing=1))
        elif name in _CALL_SPECIAL_METHODS:
            self.hook(operators.meet_operand, 1)
        elif name == "RAISE_VARARGS" and arg:
            self.hook(flow.raising(self.site()), arg)
        elif name == "BEFORE_WITH" or (name == "COPY" and self.next_name() == "LOAD_SPECIAL"):
            self.hook(flow.enter(self.site()), 1, replacing=1)
        elif name in ("GET_ITER", "GET_YIELD_FROM_ITER"):
            self.hook(loops.get_iterator(self.site()), 1, replacing=1)
        elif name == "GET_ANEXT":
            self.hook(loops.advance_async, 1)
        elif name == "FOR_ITER":
            can_suspend = self.code.co_flags & _SUSPENDS
            hook = loops.advance(self.site(), self.shapes[self.index][0], bool(can_suspend))
            self.for_loop(hook)
        elif name == "SEND" and self.code.co_flags & inspect.CO_GENERATOR:
            self.hook(flow.yielding)  # nothing may come between this instruction and its yield
            self.hook(loops.advance(self.site(), 0, False), _ITERATOR_SLOTS + 1)
        elif name in ("KW_NAMES", "PRECALL", *_CALLS):
            self.call(instruction)
        elif name in _TRUTH_TESTS and self.previous_name() not in _GIVES_BOOL:
            self.unless_atoms(operators.truth(self.site()), (1,))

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
        if not NULL_ON_TOP:
            self.emit("SWAP", 2)

    def after(self, instruction: Instruction) -> None:
        name = instruction.name
        if name in _BUILDERS:
            self.hook(lives.born, 1)
        elif name == "MAKE_FUNCTION" and not self.makes_comprehension():
            self.hook(lives.function_made, 1)
        elif name == "RESUME" and instruction.arg & 3 == 0:
            self.position = self.instructions[self.index + 1].position  # not the `def` line
            self.entry()
        elif self.is_users and self.may_drop_reference(name):
            in_loop = any(head <= self.index <= end for head, end in self.loops)
            self.if_set(
                DEATHS_MATTER, lambda: self.hook(lives.sweep, load=lambda: self.load(in_loop))
            )
            self.drop()

    def drop(self) -> None:
        self.if_set(DROPS_MATTER, lambda: self.hook(lives.may_drop(self.site(variant=2))))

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
            hook = lives.initialising_primitive if self.is_of_primitives else lives.initialising
            self.hook(hook, load=lambda: self.emit(load, 0))
        for cell in cells:
            self.hook(lives.born, load=lambda: self.load_cell(cell))  # noqa: B023
        self.edge("before")

    def edge(self, edge: str) -> None:
        if not self.code.co_flags & inspect.CO_COROUTINE:  # those are seen where they are awaited
            self.if_set(edges.EDGES_MATTER, lambda: self.hook(edges.function_edge(edge)))

    def global_variable(self, instruction: str, variable: str) -> None:
        is_top_level = instruction.endswith("_NAME") and self.code.co_name == "<module>"
        if instruction.startswith("LOAD"):
            hook = variables.get_global(self.site(), variable, is_top_level)
            self.if_set(SHARING.field(variable), lambda: self.hook(hook))
        elif instruction.endswith("_GLOBAL") or is_top_level:
            self.hook(variables.set_global(self.site(), variable, is_top_level))

    def cell_variable(self, write: bool, cell: int) -> None:
        variable = self.variables[cell]
        hook = variables.cell(self.site(), variable, write)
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
            arguments = 2 if VERSION >= (3, 14) else 1 + (instruction.arg & 1)
            callee = arguments + 1 + NULL_ON_TOP
            hook = flow.call_unpacked(self.site(), self.site(variant=1))
            self.hook(hook, callee, arguments, replacing=callee)
            return
        names = instruction.name == "CALL_KW"
        count = instruction.arg
        depth, nulls = self.shapes[self.index]
        plain_call = not NULL_ON_TOP and depth - count - 2 in nulls
        callee = count + names + (1 if plain_call else 2)
        slots = range(count + names, names, -1)
        self.hook(flow.call(self.site()), callee, *slots, replacing=callee, packs=True)

    def for_loop(self, hook: Callable[..., object]) -> None:
        needed, skip = Label(), Label()
        self.test_type(_ITERATOR_SLOTS, spinning.COUNTED)
        self.emit(f"POP_JUMP{FORWARD}_IF_FALSE", target=needed)
        self.jump_if(False, spinning.PROBING, skip)
        self.output.append(needed)
        self.hook(hook, _ITERATOR_SLOTS)
        self.output.append(skip)

    def loop_head(self, instruction: Instruction) -> None:
        if instruction.name not in ("FOR_ITER", "END_SEND"):
            self.hook(loops.loop(self.shapes[self.index][0], self.can_spin(self.index)))

    def can_spin(self, head: int) -> bool:
        # A generator's or an `async for` loop's progress is its partner's, which cannot be seen.
        return not (
            self.instructions[head].name in ("FOR_ITER", "END_SEND", "GET_ANEXT")
            or (
                self.is_generator and any(i.name == "YIELD_VALUE" for i in self.instructions[head:])
            )
            # These come round only if another task wakes them, so that is the one that spins.
            or self.is_of_primitives
        )

    def site(self, variant: int = 0) -> Site:
        return SHARING.site(zlib.crc32(self.index.to_bytes(4), self.key + variant))

    def makes_comprehension(self) -> bool:
        name: str = self.constants[self.instructions[self.index - 1].arg].co_name
        return name.startswith("<") and name != "<lambda>"

    def follows_slice(self) -> bool:
        if self.previous_name() == "LOAD_CONST":
            return type(self.constants[self.instructions[self.index - 1].arg]) is slice
        return self.previous_name() == "BUILD_SLICE"

    def unless_atoms(
        self,
        hook: Callable[..., object],
        slots: tuple[int, ...],
        guarded: tuple[int, ...] = (),
        may_make_list: bool = False,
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
                self.emit(f"POP_JUMP{FORWARD}_IF_TRUE", target=skip)
            else:
                self.emit(f"POP_JUMP{FORWARD}_IF_FALSE", target=needed)
        self.output.append(needed)
        if may_make_list:  # the hook says whether it will, and then the list is named
            self.ask(hook, slots)
            self.emit(f"POP_JUMP{FORWARD}_IF_FALSE", target=skip)
            self.emit(self.instructions[self.index].name, self.instructions[self.index].arg)
            self.hook(lives.copied, 1)
            self.done = Label()
            self.emit("JUMP_FORWARD", target=self.done)
        else:
            self.hook(hook, *slots)
        self.output.append(skip)
