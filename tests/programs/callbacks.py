"""Python code that only C code calls. A lost update inside it must still be found.

Classes are defined at import, since code that is defined during a run is watched from the start.
"""

import asyncio
import contextlib
import csv
import datetime
import functools
import heapq
import io
import itertools
import json
import operator
import pickle
import re
import sqlite3
import threading
import types
import warnings
import weakref

import pydantic

from .common import together


class Tally:
    """Each method counts in its own body, so that only watching that method shows the race."""

    count = 0

    def twice(self, job):
        together(job, job)
        assert self.count == 2


TALLY = Tally()


class File(Tally):
    def write(self, text):
        self.count += bool(text)

    def key(self, *arguments):
        self.count += 1
        return ""


def print_to_file_bug():
    file = File()
    file.twice(lambda: print("a", end="", file=file))


def csv_writer_bug():
    file = File()
    writer = csv.writer(file)
    file.twice(lambda: writer.writerow("a"))


def pickle_to_file_bug():
    file = File()
    file.twice(lambda: pickle.dump(1, file))


def method_caller_bug():
    file = File()
    file.twice(lambda: operator.methodcaller("key")(file))


def regex_replacement_bug():
    file = File()
    file.twice(lambda: re.sub("a", file.key, "a"))


def json_default_bug():
    file = File()
    file.twice(lambda: json.dumps(object(), default=file.key))


def json_object_hook_bug():
    file = File()
    file.twice(lambda: json.loads("{}", object_hook=file.key))


def group_by_key_bug():
    file = File()
    file.twice(lambda: list(itertools.groupby("a", file.key)))


class Order(Tally):
    def compare(self, left, right):
        self.count += 1
        return 0


def comparison_as_key_bug():
    order = Order()
    order.twice(lambda: sorted("ab", key=functools.cmp_to_key(order.compare)))


def partial_in_map_bug():
    file = File()
    file.twice(lambda: list(map(functools.partial(file.key, 1), "a")))


def key_from_unpacked_keywords_bug():
    file = File()
    options = {"key": file.key}
    file.twice(lambda: max("a", **options))


def sqlite_function_bug():
    file = File()

    def query():
        db = sqlite3.connect(":memory:")
        db.create_function("key", 0, file.key)
        db.execute("select key()")
        db.close()

    file.twice(query)


class Mapping(Tally):
    def keys(self):
        self.count += 1
        return []

    def __getitem__(self, key):
        raise KeyError(key)


def mapping_unpacked_bug():
    mapping = Mapping()
    mapping.twice(lambda: {**mapping})


def mapping_copied_bug():
    mapping = Mapping()
    mapping.twice(lambda: dict(mapping))


def mapping_as_keywords_bug():
    mapping = Mapping()
    mapping.twice(lambda: (lambda **options: None)(**mapping))


def mapping_in_update_bug():
    mapping = Mapping()
    mapping.twice(lambda: {}.update(mapping))


def mapping_behind_proxy_bug():
    mapping = Mapping()
    mapping.twice(types.MappingProxyType(mapping).keys)


class Table(Tally, dict):
    def __missing__(self, key):
        self.count += 1


def missing_key_bug():
    table = Table()
    table.twice(lambda: table["a"])


class Cursor:
    def __next__(self):
        TALLY.count += 1
        raise StopIteration


class Rows:
    def __iter__(self):
        return Cursor()


def iterator_returned_by_iter_bug():
    TALLY.twice(lambda: list(Rows()))


class Number(Tally):
    def __index__(self):
        self.count += 1
        return 0


def index_of_tuple_bug():
    number = Number()
    number.twice(lambda: "a"[number])


def index_in_slice_bug():
    number = Number()
    number.twice(lambda: [1][number:])


class Zone(Tally, datetime.tzinfo):
    def utcoffset(self, moment):
        self.count += 1
        return datetime.timedelta()


def time_zone_bug():
    zone = Zone()
    zone.twice(datetime.datetime(2020, 1, 1, tzinfo=zone).timestamp)


class Raw(io.RawIOBase):
    def readable(self):
        return True

    def readinto(self, buffer):
        TALLY.count += 1
        return 0


def raw_stream_under_buffer_bug():
    TALLY.twice(lambda: io.BufferedReader(Raw()).read(1))


class Plugin:
    def __init_subclass__(cls):
        TALLY.count += 1


def subclass_hook_bug():
    def define():
        class Mine(Plugin):
            pass

    TALLY.twice(define)


class Field(Tally):
    def __set_name__(self, owner, name):
        self.count += 1


def descriptor_named_bug():
    field = Field()

    def define():
        class Model:
            column = field

    field.twice(define)


class Refused(Exception):
    def __init__(self):
        TALLY.count += 1


def exception_raised_by_class_bug():
    def refuse():
        try:
            raise Refused
        except Refused:
            pass

    TALLY.twice(refuse)


def weak_callback_bug():
    file = File()

    def watch():
        victim = Tally()
        reference = weakref.ref(victim, file.key)
        del victim
        return reference

    file.twice(watch)


def method_through_weak_proxy_bug():
    file = File()
    file.twice(lambda: weakref.proxy(file).key())


class Model(pydantic.BaseModel):
    number: int

    @pydantic.field_validator("number")
    @classmethod
    def count(cls, number):
        TALLY.count += 1
        return number


def validator_called_from_extension_bug():
    TALLY.twice(lambda: Model(number=1))


class Awaitable(Tally):
    def __await__(self):
        self.count += 1
        yield


def awaited_object_bug():
    awaitable = Awaitable()

    async def wait():
        await awaitable

    awaitable.twice(lambda: asyncio.run(wait()))


def gathered_object_bug():
    awaitable = Awaitable()

    async def wait():
        await asyncio.gather(awaitable)

    awaitable.twice(lambda: asyncio.run(wait()))


def object_under_wait_for_bug():
    awaitable = Awaitable()
    awaitable.twice(lambda: asyncio.run(asyncio.wait_for(awaitable, 5)))


class AsyncCursor:
    async def __anext__(self):
        TALLY.count += 1
        raise StopAsyncIteration


class AsyncRows:
    def __aiter__(self):
        return AsyncCursor()


def async_iterator_returned_by_aiter_bug():
    async def read():
        async for _ in AsyncRows():
            pass

    TALLY.twice(lambda: asyncio.run(read()))


def extend_from_python_iterable_bug():
    begun, items = threading.Event(), []

    class Source:
        def __iter__(self):
            begun.set()
            yield 1
            yield 2

    def read():
        begun.wait()
        assert len(items) != 1

    together(lambda: items.extend(Source()), read)


def print_while_stdout_is_redirected_bug():
    def capture():
        with contextlib.redirect_stdout(io.StringIO()) as buffer:
            print("a")
        assert buffer.getvalue() == "a\n"

    together(capture, lambda: print(end=" "))


def traceback_through_sorted_ok():
    try:
        sorted([1], key=lambda x: 1 / 0)
    except ZeroDivisionError as error:
        assert error.__traceback__.tb_next.tb_frame.f_code.co_name == "<lambda>"


def with_finds_its_methods_on_the_class_ok():
    text = io.StringIO()
    text.__exit__ = text.__enter__ = None
    with text:
        pass
    assert text.closed


def unlocked_pops_from_a_large_heap_bug():
    class Job:
        def __lt__(self, other):
            return False

    jobs = [Job() for _ in range(70)]
    together(lambda: heapq.heappop(jobs), lambda: heapq.heappop(jobs))


class Deprecated:
    def __init__(self, **options):
        warnings.warn("old", stacklevel=2)


def warning_from_a_constructor_names_its_caller_ok():
    with warnings.catch_warnings(record=True, action="always") as seen:
        Deprecated(**{"size": 1})
    assert seen[0].filename == __file__


def _known():
    pass


KNOWN_CODE = _known.__code__


def function_is_known_by_its_code_ok():
    _known()
    assert [function for function in (_known,) if function.__code__ is KNOWN_CODE]
