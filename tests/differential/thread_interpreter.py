"""Turns the bodies of a threaded program into steps for the brute force."""

import ast
import functools
import operator
import re
from contextlib import suppress

from . import interleavings, pools, primitives
from .interleavings import Step
from .thread_program import CLASSES, IMPORTS, MEMORY, PRIMITIVES, WORKERS

_compiled = functools.cache(lambda code, mode: compile(code, "<brute force>", mode))
_text = functools.lru_cache(1000)(ast.unparse)
_SNAPSHOT = (
    "vars(box), Box.shared, slot.a, slot.b, total, cell,"
    "items, table, bag, ring, recent, counts, data"
)
_UNPRINTABLE = ["cursor", "feed", "viewed", "shelf", "ref"]
_SET_UP = IMPORTS + CLASSES + "\n".join(MEMORY.values())
_END = "end of iteration"
_OPERATORS = {ast.Gt: operator.gt, ast.Lt: operator.lt, ast.Eq: operator.eq, ast.NotEq: operator.ne}


class Break(Exception):
    pass


class Continue(Exception):
    pass


def required(program):
    return _outcomes(program, any_stall=False, max_states=5_000)


def impossible(program, outcomes):
    return outcomes - _outcomes(program, any_stall=True, max_states=200_000)


def _outcomes(program, any_stall, max_states):
    memory = Memory(_UNPRINTABLE + re.findall(r"for .* in (\w+)", "\n".join(program.bodies)))
    threads = [
        functools.partial(_run, number, program.statements(number), memory)
        for number in range(len(program.bodies))
    ]
    for pool in sorted(WORKERS.keys() & program.names):
        for _ in range(WORKERS[pool]):
            threads.append(functools.partial(_serve, len(threads), pool, memory))
    daemons = *program.daemons, *range(len(program.bodies), len(threads))
    reads_clock = "tenths" in program.names
    return interleavings.outcomes(threads, daemons, any_stall, max_states, reads_clock)


class Memory:
    """Real objects, whose state is named by a list of statements that leads to it."""

    def __init__(self, by_history):
        self.by_history = by_history
        self.histories = {}
        self.after = functools.cache(self._after)

    def step(self, code, mode):
        def take(world):
            world["memory"], result, error = self.after(world["memory"] or (), code, mode)
            if error:
                raise error
            return result

        return Step(take)

    def _after(self, history, code, mode):
        space = {}
        exec(_compiled(_SET_UP, "exec"), space)
        history = (*history, (code, mode))
        for statement in history:
            result = error = None
            try:
                result = eval(_compiled(*statement), space)
            except Exception as raised:
                error = type(raised)
        # Iterators and aliases can tell apart objects that print alike.
        hidden = [text for text, _ in history if any(name in text for name in self.by_history)]
        state = repr((eval(_compiled(_SNAPSHOT, "eval"), space), hidden))
        return self.histories.setdefault(state, history), result, error


def _run(number, statements, memory):
    me = Interpreter(number, memory)
    if number:
        yield Step(lambda world: None, lambda world: world[f"t{number}"])
    for statement in statements:
        try:
            yield from me.run([statement])
        except Exception as error:
            me.seen.append(type(error).__name__)
    yield from me.object(f"t{number}").store(primitives.ENDED)
    return tuple(me.seen)


def _serve(number, pool, memory):
    me = Interpreter(number, memory)
    return me.object(pool).serve(me.value)


class Interpreter:
    """Knows just the Python that the programs use. An expression touches memory at most once."""

    def __init__(self, number, memory):
        self.number, self.memory = number, memory
        self.seen, self.objects = [], {}
        self.v = None  # the one local variable
        self.functions = {}
        self.within = []  # the calls and the counted loops that are under way

    def object(self, name):
        if name == "v":
            return self.v and pools.Future(self.v, self.number)
        if name not in self.objects:
            kind = "Time" if name == "time" else PRIMITIVES.get(name, ".Thread").split(".")[1]
            self.objects[name] = (vars(primitives) | vars(pools))[kind](name, self.number)
        return self.objects[name]

    def run(self, statements):
        for statement in statements:
            match statement:
                case ast.Expr(value):
                    yield from self.value(value)
                case ast.Assign([ast.Name("v")], value):
                    self.v = yield from self.value(value)
                case ast.Assign() if re.search("ref|shelf", _text(statement)):
                    yield self.access(statement, "exec")
                case ast.Assign([target], value):
                    yield from self.assign(target, (yield from self.value(value)))
                case ast.AugAssign(target, ast.Add(), ast.Constant(amount)):
                    yield from self.assign(target, (yield from self.value(target)) + amount)
                case ast.Delete():
                    yield self.access(statement, "exec")
                case ast.If(test, body, otherwise):
                    yield from self.run(body if (yield from self.value(test)) else otherwise)
                case ast.While(test, body):
                    yield from self.repeat(test, body)
                case ast.Break():
                    raise Break
                case ast.Continue():
                    raise Continue
                case ast.Pass():
                    pass
                case ast.FunctionDef(name, body=body):
                    self.functions[name] = body
                case ast.Try(body, [ast.ExceptHandler(kind, body=handler)]):
                    try:
                        yield from self.run(body)
                    except eval(_text(kind), vars(primitives)):
                        yield from self.run(handler)
                case ast.For(ast.Name("_"), ast.Call(args=[ast.Constant(count)]), body):
                    with suppress(Break):
                        for number in range(count):
                            with suppress(Continue):
                                yield from self.inside(number, body)
                case ast.With([ast.withitem(ast.Name(name))], body):
                    yield from self.holding(self.object(name), body)
                case ast.For(ast.Name("v"), iterable, body):
                    yield from self.iterate(_text(iterable), body)
                case _:
                    raise SystemExit(f"the brute force cannot run {_text(statement)}")

    def repeat(self, test, body):
        with suppress(Break):
            while True:
                held = frozenset((o.name, o.depth) for o in self.objects.values() if o.depth)
                place = test, tuple(self.within), self.v, tuple(self.seen), held
                yield Step(lambda world: None, place=place)
                if not (yield from self.value(test)):
                    break
                with suppress(Continue):
                    yield from self.run(body)

    def inside(self, context, body):
        self.within.append(context)
        try:
            yield from self.run(body)
        finally:
            self.within.pop()

    def call(self, node):
        """A function has a `v` of its own."""
        outer, self.v = self.v, None
        try:
            yield from self.inside((node, outer), self.functions[node.func.id])
        finally:
            self.v = outer

    def access(self, node, mode):
        """`ref` is a local name for a shared object, so it is kept in memory, one per thread."""
        return self.memory.step(_text(node).replace("ref", f"ref{self.number}"), mode)

    def assign(self, target, value):
        yield self.memory.step(f"{_text(target)} = {value!r}", "exec")

    def holding(self, lock, body):
        yield from lock.acquire()
        try:
            yield from self.run(body)
        except Exception:
            yield from lock.release()
            raise
        yield from lock.release()

    def iterate(self, iterable, body):
        iterator = f"over_{iterable.split('.')[0]}_{self.number}"
        yield self.memory.step(f"{iterator} = iter({iterable})", "exec")
        while (item := (yield self.memory.step(f"next({iterator}, {_END!r})", "eval"))) != _END:
            self.v = item
            yield from self.run(body)

    def value(self, node):
        match node:
            case ast.Constant(value):
                return value
            case ast.Name("v"):
                return self.v
            case ast.Name("items" | "table" | "bag" | "ring" as name):
                return (yield self.memory.step(f"bool({name})", "eval"))
            case ast.UnaryOp(ast.Not(), operand):
                return not (yield from self.value(operand))
            case ast.BoolOp(kind, [left, right]):
                first = yield from self.value(left)
                decides = bool(first) == isinstance(kind, ast.Or)
                return first if decides else (yield from self.value(right))
            case ast.Compare(left, [kind], [ast.Constant() | ast.Name("v") as right]) if (
                type(kind) in _OPERATORS
            ):
                first = yield from self.value(left)
                return _OPERATORS[type(kind)](first, (yield from self.value(right)))
            case ast.BinOp(ast.Name("v"), ast.Add(), ast.Constant(amount)):
                return self.v + amount
            case ast.Call(ast.Name(name)) if name in self.functions:
                return (yield from self.call(node))
            case ast.Call(ast.Name("see"), [argument]):
                return self.seen.append((yield from self.value(argument)))
            case ast.Call(ast.Name("tenths")):
                return (yield from self.object("time").tenths())
            case ast.Call(ast.Attribute(ast.Name(name), method), arguments, keywords) if (
                name not in MEMORY and name not in ("heapq", "ref")
            ):
                call = getattr(self.object(name), method)
                values = [getattr(argument, "value", argument) for argument in arguments]
                options = {keyword.arg: keyword.value.value for keyword in keywords}
                return (yield from call(*values, **options))
        return (yield self.access(node, "eval"))
