"""What can follow what in a list of instructions: stack depths, loops and the ways out of them."""

import dis
import sys
from collections.abc import Container, Iterable

from latchwork.instrumentation.bytecode import Instruction, loads_method

_NO_FALL_THROUGH = {
    *("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS", "RERAISE"),
    *("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT"),
}


def stack_shapes(instructions: list[Instruction]) -> dict[int, tuple[int, tuple[int, ...]]]:
    """For each reachable instruction: the stack's depth, and the slots of calls still open.

    The slots hold up to Python 3.12, where a NULL lies under the callable of a plain call.
    """
    shapes: dict[int, tuple[int, tuple[int, ...]]] = {}
    pending: list[tuple[int, int, tuple[int, ...]]] = [(0, 0, ())]
    while pending:
        index, depth, nulls = pending.pop()
        while index not in shapes and index < len(instructions):
            if nulls and nulls[-1] >= depth:
                nulls = tuple(slot for slot in nulls if slot < depth)
            shapes[index] = depth, nulls
            instruction = instructions[index]
            name, arg = instruction.name, instruction.arg
            if instruction.handler is not None:
                target, packed = instruction.handler
                kept = tuple(slot for slot in nulls if slot < packed >> 1)
                pending.append((target.index, (packed >> 1) + (packed & 1) + 1, kept))
            if instruction.target is not None and name != "END_ASYNC_FOR":
                pending.append((instruction.target.index, depth + _effect(name, arg, True), nulls))
            if name in _NO_FALL_THROUGH:
                break
            depth += _effect(name, arg, False)
            if name == "PUSH_NULL":
                nulls += (depth - 1,)
            elif loads_method(instruction) or (name == "LOAD_GLOBAL" and arg & 1):
                nulls += (depth - 2,)
            elif name.startswith("CALL") and nulls and nulls[-1] == depth - 1:
                nulls = nulls[:-1]
            index += 1
    return shapes


def _effect(name: str, arg: int, jump: bool) -> int:
    if name == "RETURN_GENERATOR":
        return 1
    code = dis.opmap[name]
    takes_arg = code in dis.hasarg if hasattr(dis, "hasarg") else code >= dis.HAVE_ARGUMENT
    return dis.stack_effect(code, arg if takes_arg else None, jump=jump)


def _successors(instructions: list[Instruction], index: int, raising: bool = True) -> list[int]:
    instruction = instructions[index]
    found = [] if instruction.name in _NO_FALL_THROUGH else [index + 1]
    if instruction.target is not None:
        found.append(instruction.target.index)
    if raising and instruction.handler is not None:
        found.append(instruction.handler.target.index)
    return found


def reached(
    instructions: list[Instruction], starts: Iterable[int], stopping_at: Container[int]
) -> set[int]:
    """What can follow `starts` if nothing is raised."""
    found, pending = set(), list(starts)
    while pending:
        if (index := pending.pop()) not in found:
            found.add(index)
            if index not in stopping_at:
                pending += _successors(instructions, index, raising=False)
    return found


def loops(instructions: list[Instruction]) -> list[tuple[int, int]]:
    """The head of each loop, and the jump that leads back to it."""
    jumps = [
        (jump.target.index, index)
        for index, jump in enumerate(instructions)
        if jump.target and "BACKWARD" in jump.name and "NO_INTERRUPT" not in jump.name
    ]
    if not jumps or sys.version_info[:2] != (3, 12):
        return jumps
    # Python 3.12 also jumps back from the end of a handler, to code that never leads there again.
    ahead = [0] * (len(instructions) + 1)  # the jumps that each leads to without going back
    for number, (_, end) in enumerate(jumps):
        ahead[end] = 1 << number
    for index in reversed(range(len(instructions))):
        for successor in _successors(instructions, index):
            if successor > index:
                ahead[index] |= ahead[successor]
    return [(head, end) for number, (head, end) in enumerate(jumps) if ahead[head] >> number & 1]


def ways_out(instructions: list[Instruction], heads: set[int]) -> set[int]:
    """The first instructions after a conditional jump from which none of `heads` can be reached."""
    sources: dict[int, list[int]] = {}
    for index in range(len(instructions) if heads else 0):
        for successor in _successors(instructions, index):
            sources.setdefault(successor, []).append(index)
    inside, pending = set(heads), list(heads)
    while pending:
        found = set(sources.get(pending.pop(), ())) - inside
        inside |= found
        pending += found
    return {
        successor
        for index in inside
        if (jump := instructions[index]).name.startswith("POP_JUMP") and jump.target
        for successor in (index + 1, jump.target.index)
        if successor not in inside
    }
