"""Uses of the language, each returning what it saw. Rewriting must change none of the results."""

import abc
import asyncio
import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import itertools
import pickle
import sys
import types
import typing

Point = collections.namedtuple("Point", "x y")
Item = typing.TypeVar("Item")


@dataclasses.dataclass(order=True)
class Order:
    size: int
    tags: list = dataclasses.field(default_factory=list)


class Box(typing.Generic[Item]):
    pass


def calls_of_every_shape():
    def take(first, /, second=2, *rest, flag=False, **options):
        return first, second, rest, flag, options

    methods = types.SimpleNamespace(take=take)
    return [
        take(1),
        methods.take(1, 2, 3, flag=True, extra=take(0)),
        take(*range(3), *"ab", **{"flag": 1}, **{"more": 2}),
        functools.partial(take, 1, flag=None)(5),
        str.upper("a"),
        None.__eq__(None),
        sorted({"b": 1, "a": 2}.items(), key=lambda item: -item[1], reverse=True),
    ]


def operands_are_evaluated_once_and_in_order():
    log = []

    class Loud:
        def __getattr__(self, name):
            log.append(name)
            return self

        def __getitem__(self, key):
            log.append(("get", key))
            return self

        def __setitem__(self, key, value):
            log.append(("set", key))

        def __iadd__(self, other):
            log.append(("add", other))
            return self

        def __lt__(self, other):
            log.append(("less", other))
            return self

        def __bool__(self):
            log.append("truth")
            return True

        def __format__(self, spec):
            log.append(("format", spec))
            return spec

    loud = Loud()
    loud.first[1:2] += 3
    log.append(f"{(loud.second < 1 < 2 and loud.third) or loud.never:>{4}}")
    return log


def unpacking_and_comprehensions():
    first, *middle, (left, right) = [1, 2, 3, (4, 5)]
    table = {n: [m for m in range(n) if (last := m) % 2] for n in middle}
    rows = [*middle, left, right]
    rows[::2], rows[1] = "ab", {*middle}
    del rows[-1:]
    return first, {**table, 0: last}, rows, sum(n * n for n in middle)


def closures_and_scopes():
    count = 0

    def bump():
        nonlocal count
        count += 1
        return count

    class Scope:
        seen = count
        later = bump()

    late = [lambda: n for n in range(2)]  # noqa: B023
    return Scope.seen, Scope.later, [f() for f in late], sorted(locals())


def source_run_in_a_function():
    kept, namespace = 1, {}
    exec("kept = 2")
    exec("def double(n): return 2 * n", namespace)
    return kept, eval("kept is not None"), namespace["double"](4)


def exceptions_and_their_chains():
    log = []
    for attempt in range(3):
        try:
            try:
                {}[attempt] if attempt else None
            except KeyError as error:
                if attempt == 1:
                    continue
                raise ValueError(attempt) from error
            else:
                log.append("fine")
            finally:
                log.append(("finally", repr(sys.exception())))
        except ValueError as error:
            log.append(repr(error.__cause__))
    return log


def exception_groups():
    log = []
    try:
        raise ExceptionGroup("both", [KeyError(1), ExceptionGroup("inner", [OSError(2)])])
    except* KeyError as group:
        log.append(repr(group))
    except* OSError as group:
        log.append(repr(group))
    return log


def messages_of_errors():
    mistakes = [
        lambda: None.missing(),
        lambda: [][0],
        lambda: {}[[]],
        lambda: 1 + "a",
        lambda: (3).real(),
        lambda: len(*1),
        lambda: [n for n in 5],  # noqa: C416
        lambda: Order(),
        lambda: dict(1, 2),
        lambda: undefined,  # noqa: F821
    ]
    messages = []
    for mistake in mistakes:
        try:
            mistake()
        except Exception as error:
            messages.append(f"{type(error).__name__}: {error}")
    return messages


def context_managers():
    log = []

    @contextlib.contextmanager
    def noted(name):
        try:
            yield name
        finally:
            log.append(name)

    with contextlib.suppress(KeyError), noted("outer") as outer, noted(outer + " inner"):
        raise KeyError
    return log


def generators():
    log = []

    def inner():
        try:
            while True:
                log.append((yield len(log)))
        except KeyError:
            return "thrown"

    def outer():
        try:
            yield (yield from inner())
        finally:
            log.append("closed")

    generator = outer()
    yielded = [next(generator), generator.send("sent"), generator.throw(KeyError())]
    generator.close()
    return yielded, log


def iterators_written_in_c():
    shared = iter(range(5))
    return [
        [pair for pair in itertools.zip_longest(shared, shared)],  # noqa: C416
        [(key, list(run)) for key, run in itertools.groupby("aab")],
        [list(twin) for twin in itertools.tee(map(abs, (-1, 2)))],
        [*enumerate(itertools.product("ab", repeat=2))],
    ]


def coroutines_and_async_generators():
    log = []

    @contextlib.asynccontextmanager
    async def opened():
        yield "open"
        log.append("shut")

    async def numbers():
        for number in range(3):
            yield await asyncio.sleep(0, number)

    async def main():
        async with opened() as state:
            return state, [number async for number in numbers()]

    return asyncio.run(main()), log


def code_that_a_decorator_replaces():
    @types.coroutine
    def pause():
        return max("a".upper(), (yield sys.platform))

    async def wait():
        return await pause()

    coroutine = wait()
    yielded = coroutine.send(None)
    try:
        coroutine.send("b")
    except StopIteration as stop:
        return yielded, stop.value


def pattern_matching():
    def describe(subject):
        match subject:
            case Point(0, y) | Order(size=y, tags=[]):
                return "class", y
            case [first, *rest] if rest:
                return "sequence", first, rest
            case {"key": str(text), **others}:
                return "mapping", text, others
            case _:
                return "other"

    return [*map(describe, [Point(0, 1), Order(2), (1, 2), {"key": "a", 1: 2}, "ab"])]


def classes_and_descriptors():
    class Named:
        def __set_name__(self, owner, name):
            self.name = name

        def __get__(self, instance, owner):
            return self.name

    class Base(abc.ABC):
        __slots__ = ("slot",)
        label = Named()

        def __init_subclass__(cls, tag):
            cls.tag = tag

        @abc.abstractmethod
        def size(self):
            return 1

    class Child(Base, tag="child"):
        def size(self):
            return super().size() + 1

        @functools.cached_property
        def cached(self):
            return self.size()

    child = Child()
    child.slot = child.cached
    return child.label, child.tag, child.slot, vars(child), isinstance(child, Base)


def metaclasses():
    class Meta(type):
        def __hash__(cls):
            return type.__hash__(cls)

        def mro(cls):
            return type.mro(cls)

        def __call__(cls, *args):
            return super().__call__(), args

    class Made(metaclass=Meta):
        value = 1

    made, args = Made(2)
    return made.value, args, {Made: 3}[Made]


def generated_classes():
    @typing.runtime_checkable
    class Sized(typing.Protocol):
        size: int

    colour = enum.Flag("Colour", "RED GREEN")
    order = Order(1, ["a"])
    return [
        repr(colour.RED | colour.GREEN),
        dataclasses.asdict(max(order, Order(0))),
        isinstance(order, Sized),
        pickle.loads(pickle.dumps(order, protocol=0)) == copy.deepcopy(order) == order,
    ]


def generic_classes():
    """`typing` keeps the alias in a cache, where it outlives the execution that made it."""
    return type(Box[int]()), Box[int].__args__


def type_parameters():
    """As text, since Python 3.11 cannot parse it."""
    namespace = {}
    with contextlib.suppress(SyntaxError):
        exec("class Row[T, *Rest, **P]: pass\ntype Pair[T] = tuple[T, T]", namespace)
        return repr(namespace["Row"].__type_params__), repr(namespace["Pair"].__value__)


def long_function():
    """Its jumps and constants need arguments of more than one byte."""
    body = "".join(f"  if n == {i}: seen.append({i + 0.5})\n" for i in range(300))
    namespace = {}
    exec(f"def pick(seen):\n for n in (0, 299):\n{body} return seen", namespace)
    return namespace["pick"]([])
