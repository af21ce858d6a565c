"""Lets asyncio's locks and queues run with no hooks while those would have nothing to do.

Each method gets a second, plain copy of its instructions. It goes over to that copy where it begins
and after each `await`, if there is no thread to race with, nothing to undo and no probe to tell.
Awaits and handlers stay in the hooked copy, so whatever happens during a suspension is noticed.
"""

import os
from collections.abc import Iterator
from types import CodeType

from latchwork.instrumentation import control_flow
from latchwork.instrumentation.bytecode import Instruction, Label
from latchwork.instrumentation.emitter import FORWARD, Emitter
from latchwork.memory.flags import UNSHARED_PRIMITIVES
from latchwork.scheduler import frames
from latchwork.scheduler.spinning import PROBING

_FILES = tuple(os.path.join("asyncio", name) for name in ("locks.py", "queues.py", "mixins.py"))
_OWNERS = {"_LoopBoundMixin", "_ContextManagerMixin", "Lock", "Event", "Queue", "LifoQueue"}
_OWNERS |= {"Semaphore", "BoundedSemaphore"}
# These make containers that must be named, or show the items.
_KEEP_THEIR_HOOKS = {"__init__", "_init", "__repr__", "__str__", "_format"}


def is_of_primitives(code: CodeType) -> bool:
    return code.co_filename.endswith(_FILES) and frames.is_stdlib(code.co_filename)


def applies(code: CodeType) -> bool:
    return (
        is_of_primitives(code)
        and code.co_qualname.partition(".")[0] in _OWNERS
        and code.co_name not in _KEEP_THEIR_HOOKS
        and code.co_argcount > 0
        and not code.co_cellvars
    )


class PlainCopy:
    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        instructions = emitter.instructions
        self._ways_in: dict[int, Label] = {}
        self._awaits = {i: Label() for i, x in enumerate(instructions) if x.name == "GET_AWAITABLE"}
        self._ends_of_awaits = {
            x.target.index + (instructions[x.target.index].name == "END_SEND")
            for x in instructions
            if x.name == "SEND" and x.target
        }

    def before(self) -> None:
        if self._emitter.index in self._awaits:
            self._emitter.output.append(self._awaits[self._emitter.index])

    def after(self, instruction: Instruction) -> None:
        emitter = self._emitter
        begins = instruction.name == "RESUME" and instruction.arg & 3 == 0
        if begins or emitter.index in self._ends_of_awaits:
            hooked, plain = Label(), self._ways_in.setdefault(emitter.index + 1, Label())
            emitter.jump_if(True, PROBING, hooked)
            if emitter.code.co_varnames[0] == "self":
                emitter.test(id, lambda: emitter.emit("LOAD_FAST", 0), UNSHARED_PRIMITIVES)
                emitter.emit(f"POP_JUMP{FORWARD}_IF_TRUE", target=plain)
            else:  # a generator expression, which only reads its method's waiters
                emitter.jump_if(True, UNSHARED_PRIMITIVES, plain)
            emitter.output.append(hooked)

    def write(self) -> Iterator[Instruction]:
        """Yields each original instruction just before its copy goes out."""
        emitter = self._emitter
        instructions, output = emitter.instructions, emitter.output
        reached = control_flow.reached(instructions, self._ways_in, stopping_at=self._awaits)
        labels = {index: Label() for index in reached} | self._ways_in
        for index in sorted(reached):
            instruction = instructions[index]
            emitter.index, emitter.position = index, instruction.position
            output.append(labels[index])
            if index in self._awaits:
                emitter.emit("JUMP_BACKWARD_NO_INTERRUPT", target=self._awaits[index])
            else:
                yield instruction
                target = instruction.target and labels[instruction.target.index]
                emitter.emit(instruction.name, instruction.arg, target)
