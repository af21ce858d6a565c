"""Shared attributes and variables, reached in each way that Python offers."""

import contextlib
import copy
import dataclasses
import functools
import io
import operator
import os
import pickle
import sys
import threading
import types

from .common import Box, reader_goes_second, sees_half, together


@dataclasses.dataclass
class Point:
    x: int = 0
    y: int = 0

    def move(self):
        self.x = 1
        self.y = 1


def dataclass_equality_bug():
    point = Point()
    sees_half(point.move, lambda: point == Point(1, 0), [False])


def dataclass_repr_bug():
    point = Point()
    reader_goes_second(point.move, lambda: repr(point))


def dataclass_asdict_bug():
    point = Point()
    sees_half(point.move, lambda: dataclasses.astuple(point), [(0, 0), (1, 1)])


def dataclass_replace_bug():
    point = Point()
    reader_goes_second(point.move, lambda: dataclasses.replace(point).x)


@dataclasses.dataclass(slots=True)
class Account:
    balance: int = 0
    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)

    def deposit(self):
        self.balance += 1

    def deposit_locked(self):
        with self.lock:
            self.deposit()


def slots_bug():
    account = Account()
    together(account.deposit, account.deposit)
    assert account.balance == 2


def lock_from_default_factory_ok():
    account = Account()
    together(account.deposit_locked, account.deposit_locked)
    assert account.balance == 2


def property_bug():
    class Gauge:
        _level = 0

        @property
        def level(self):
            return self._level

        @level.setter
        def level(self, level):
            self._level = level

    gauge = Gauge()

    def rise():
        gauge.level += 1

    together(rise, rise)
    assert gauge.level == 2


def class_attribute_through_instance_bug():
    class Settings:
        debug = False

    settings = Settings()
    reader_goes_second(lambda: setattr(Settings, "debug", True), lambda: settings.debug)


def inherited_class_attribute_bug():
    class Base:
        mode = 0

    class Child(Base):
        pass

    def write():
        Base.mode = 1

    reader_goes_second(write, lambda: Child.mode)


def class_attribute_through_super_bug():
    class Base:
        mode = 0

    class Child(Base):
        def read(self):
            return super().mode

    def write():
        Base.mode = 1

    reader_goes_second(write, Child().read)


def method_replaced_bug():
    class Door:
        def state(self):
            return "open"

    door = Door()

    def close():
        door.state = lambda: "shut"

    reader_goes_second(close, lambda: door.state())


def class_swapped_bug():
    class Open:
        def state(self):
            return "open"

    class Shut:
        def state(self):
            return "shut"

    door = Open()

    def close():
        door.__class__ = Shut

    reader_goes_second(close, lambda: door.state())


def private_name_bug():
    class Vault:
        def __init__(self):
            self.__gold = 0

        def add(self):
            self.__gold += 1

    vault = Vault()
    together(vault.add, vault.add)
    assert vault._Vault__gold == 2


def instance_dict_write_bug():
    box = Box()
    reader_goes_second(lambda: box.__dict__.update(value=1), lambda: box.value)


def vars_read_bug():
    box = Box()
    reader_goes_second(box.add, lambda: vars(box)["value"])


def hasattr_bug():
    box = Box()
    reader_goes_second(lambda: delattr(box, "value"), lambda: hasattr(box, "value"))


def object_setattr_bug():
    box = Box()
    reader_goes_second(lambda: object.__setattr__(box, "value", 1), lambda: box.value)


def attrgetter_bug():
    box = Box()
    reader_goes_second(box.add, lambda: operator.attrgetter("value")(box))


def attrgetter_as_sort_key_bug():
    boxes = [Box(1), Box(1)]
    reader_goes_second(boxes[0].add, lambda: sorted(boxes, key=operator.attrgetter("value")))


def itemgetter_as_key_bug():
    rows = [{"n": 1}, {"n": 2}]
    reader_goes_second(
        lambda: rows[0].update(n=3), lambda: id(max(rows, key=operator.itemgetter("n")))
    )


def format_field_bug():
    template = "{0.value}"
    box = Box()
    reader_goes_second(box.add, lambda: template.format(box))


def percent_format_bug():
    template = "%(n)d"
    fields = {"n": 0}
    reader_goes_second(lambda: fields.update(n=1), lambda: template % fields)


def f_string_of_list_bug():
    items = []
    reader_goes_second(lambda: items.append(1), lambda: f"{items}")


def namespace_bug():
    space = types.SimpleNamespace(n=0)
    reader_goes_second(lambda: setattr(space, "n", 1), lambda: repr(space))


def match_class_bug():
    point = Point()

    def read():
        match point:
            case Point(x=0):
                return "origin"

    reader_goes_second(point.move, read)


def match_sequence_bug():
    items = []

    def read():
        match items:
            case []:
                return "empty"

    reader_goes_second(lambda: items.append(1), read)


def match_mapping_bug():
    message = {}

    def read():
        match message:
            case {"kind": kind}:
                return kind

    reader_goes_second(lambda: message.update(kind=1), read)


def pickle_bug():
    point = Point()
    reader_goes_second(point.move, lambda: pickle.dumps(point))


def shallow_copy_bug():
    point = Point()
    sees_half(point.move, lambda: copy.copy(point), [Point(0, 0), Point(1, 1)])


def deepcopy_of_constant_ok():
    table = {"a": [1], "b": Point()}
    together(lambda: copy.deepcopy(table), lambda: copy.deepcopy(table))


def function_attribute_bug():
    def count():
        count.calls += 1

    count.calls = 0
    together(count, count)
    assert count.calls == 2


def exec_bug():
    space = {"n": 0}
    together(lambda: exec("n += 1", space), lambda: exec("n += 1", space))
    assert space["n"] == 2


def function_made_by_exec_bug():
    space, box = {}, Box()
    exec("def add(box):\n    box.value += 1", space)
    together(lambda: space["add"](box), lambda: space["add"](box))
    assert box.value == 2


def eval_bug():
    box = Box()
    reader_goes_second(box.add, lambda: eval("box.value", {"box": box}))


level = 0


def global_through_module_bug():
    reader_goes_second(lambda: setattr(sys.modules[__name__], "level", 1), lambda: level)


def global_through_globals_bug():
    reader_goes_second(lambda: globals().update(level=2), lambda: level)


def environ_bug():
    reader_goes_second(
        lambda: os.environ.update(PROGRAM_MODE="1"), lambda: os.getenv("PROGRAM_MODE")
    )


def walrus_on_closure_bug():
    total = 0

    def add():
        nonlocal total
        return (total := total + 1)

    together(add, add)
    assert total == 2


def loop_variable_captured_bug():
    seen, threads = [], []
    for number in range(2):
        threads.append(threading.Thread(target=lambda: seen.append(number)))  # noqa: B023
        threads[-1].start()
    for thread in threads:
        thread.join()
    assert seen == [1, 1]


def cached_property_invalidated_bug():
    class Basket(Box):
        @functools.cached_property
        def total(self):
            return self.value

    basket = Basket()

    def change():
        basket.add()
        basket.__dict__.pop("total", None)

    together(change, lambda: basket.total)
    assert basket.total == 1


def lru_cache_runs_twice_bug():
    @functools.lru_cache
    def connect():
        return object()

    seen = []
    together(lambda: seen.append(connect()), lambda: seen.append(connect()))
    assert seen[0] is seen[1]


def lru_cache_of_pure_function_ok():
    @functools.cache
    def square(n):
        return n * n

    together(lambda: square(2), lambda: square(2))
    assert square(2) == 4


def redirect_stdout_bug():
    before = sys.stdout

    def quietly():
        with contextlib.redirect_stdout(io.StringIO()):
            pass

    together(quietly, quietly)
    assert sys.stdout is before


def exit_stack_takes_lock_ok():
    box = Box()

    def add():
        with contextlib.ExitStack() as stack:
            stack.enter_context(box.lock)
            box.add()

    together(add, add)
    assert box.value == 2


def separate_keys_ok():
    table = dict.fromkeys(range(6), 0)

    def add(key):
        for _ in range(3):
            table[key] += 1

    together(*(functools.partial(add, key) for key in table))
    assert sum(table.values()) == 18


def instances_share_one_dict_bug():
    shared = {"value": 0}

    class Borg(Box):
        def __init__(self):
            self.__dict__ = shared

    together(Borg().add, Borg().add)
    assert shared["value"] == 2


def exception_arguments_bug():
    error = ValueError("old")
    reader_goes_second(lambda: setattr(error, "args", ("new",)), lambda: str(error))


def cache_cleared_during_call_bug():
    box = Box()
    read = functools.cache(lambda: box.value)
    together(lambda: (box.add(), read.cache_clear()), read)
    assert read() == 1


def metaclass_intercepts_attributes_ok():
    class Intercepting(type):
        def __getattribute__(cls, name):
            return super().__getattribute__(name)

    class Codes(Box, metaclass=Intercepting):
        OK = 200

    together(lambda: Codes.OK, Codes().add)


def proxy_is_left_alone_ok():
    """Watching an object must run none of its code."""
    asked = []

    class Proxy:
        @property
        def __class__(self):
            asked.append("__class__")
            return int

        def __getattr__(self, name):
            asked.append(name)

        def __call__(self):
            self.called = True

    proxy = Proxy()
    together(
        lambda: (proxy(), proxy.called, {proxy: 1}[proxy], [proxy] == [proxy], callable(proxy))
    )
    assert not asked
