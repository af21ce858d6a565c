"""Shared containers, iterators and buffers, and the C code that is handed them."""

import array
import bisect
import collections
import copy
import dataclasses
import enum
import functools
import heapq
import io
import itertools
import json
import operator
import threading
import types

from .common import Box, reader_goes_second, sees_half, together


def truth_of_list_bug():
    jobs = [1]

    def take():
        if jobs:
            jobs.pop()

    together(take, take)


def truth_in_boolean_operator_bug():
    jobs = []
    reader_goes_second(lambda: jobs.append(1), lambda: (jobs and "some") == "some")


def star_arguments_bug():
    items = []
    reader_goes_second(lambda: items.append(1), lambda: (lambda *given: given)(*items))


def double_star_bug():
    options = {}
    reader_goes_second(lambda: options.update(a=1), lambda: {**options})


def unpacking_bug():
    pair = [0, 0]

    def read():
        first, _ = pair
        return first

    reader_goes_second(lambda: pair.__setitem__(0, 1), read)


def nested_unpacking_in_for_bug():
    rows = [[0, 0]]
    reader_goes_second(lambda: rows[0].__setitem__(0, 1), lambda: [a for a, _ in rows])


def negative_index_bug():
    items = [0]
    reader_goes_second(lambda: items.append(1), lambda: items[-1])


def slice_bug():
    items = [0, 0]
    reader_goes_second(lambda: operator.setitem(items, 1, 1), lambda: items[1:])


def list_concatenation_bug():
    items = []
    reader_goes_second(lambda: items.append(1), lambda: items + items)


def in_place_operator_on_alias_bug():
    items = set()

    def write():
        alias = items
        alias |= {1}

    reader_goes_second(write, lambda: 1 in items)


def nested_equality_bug():
    tree = {"leaves": []}
    reader_goes_second(lambda: tree["leaves"].append(1), lambda: tree == {"leaves": []})


def dict_view_bug():
    table = {"a": 0}
    values = table.values()
    reader_goes_second(lambda: table.update(a=1), lambda: sum(values))


def mapping_proxy_bug():
    table = {"a": 0}
    view = types.MappingProxyType(table)
    reader_goes_second(lambda: table.update(a=1), lambda: view["a"])


def enumerate_and_zip_bug():
    items = [0, 0]

    def write():
        items[1] = 1

    reader_goes_second(write, lambda: [b for _, (_, b) in enumerate(zip("ab", items, strict=True))])


def chain_from_iterable_bug():
    rows = [[], []]
    reader_goes_second(lambda: rows[1].append(1), lambda: list(itertools.chain.from_iterable(rows)))


def map_len_bug():
    rows = [[], []]
    reader_goes_second(lambda: rows[1].append(1), lambda: sum(map(len, rows)))


def map_of_bound_method_bug():
    items = []
    reader_goes_second(lambda: list(map(items.append, [1])), lambda: len(items))


def partial_of_c_method_bug():
    items = []
    reader_goes_second(functools.partial(items.append, 1), lambda: len(items))


def c_method_as_thread_target_bug():
    items = [1]
    reader_goes_second(items.clear, lambda: len(items))


def str_join_bug():
    parts = ["a"]
    reader_goes_second(lambda: parts.append("b"), lambda: "".join(parts))


def json_dumps_bug():
    document = {"user": {"tags": []}}
    reader_goes_second(lambda: document["user"]["tags"].append(1), lambda: json.dumps(document))


def deepcopy_while_resized_bug():
    table = {"a": [1], "b": [2]}
    together(lambda: copy.deepcopy(table), lambda: table.update(c=[]))


def list_of_dict_is_atomic_ok():
    table = {"a": 1}
    together(lambda: [key.upper() for key in list(table)], lambda: table.update(b=2))


def defaultdict_read_inserts_bug():
    groups = collections.defaultdict(list)
    reader_goes_second(lambda: groups["a"], lambda: len(groups))


def defaultdict_of_lists_ok():
    groups = collections.defaultdict(list)
    together(lambda: groups["a"].append(1), lambda: groups["a"].append(2))
    assert len(groups["a"]) == 2


def defaultdict_python_factory_bug():
    """Newer Pythons keep the first value, but the factory can still run twice."""
    made = []
    boxes = collections.defaultdict(lambda: made.append(Box()))
    together(lambda: boxes["a"], lambda: boxes["a"])
    assert len(made) == 1


def counter_update_bug():
    words = collections.Counter()
    reader_goes_second(lambda: words.update(["a"]), lambda: words["a"])


def ordered_dict_cache_bug():
    cache = collections.OrderedDict(a=1)

    def get():
        if "a" in cache:
            cache.move_to_end("a")

    together(get, lambda: cache.popitem(last=False))


def chain_map_bug():
    base = {}
    chain = collections.ChainMap({}, base)
    reader_goes_second(lambda: base.update(a=1), lambda: chain.get("a"))


def deque_mutated_while_iterated_bug():
    recent = collections.deque([1, 2], maxlen=2)
    together(lambda: [-item for item in recent], lambda: recent.append(3))


def dict_subclass_super_bug():
    class Table(dict):
        def put(self):
            super().__setitem__("a", 1)

    table = Table()
    reader_goes_second(table.put, lambda: table.get("a"))


def equal_keys_bug():
    table = {1: "old"}

    def write():
        table[1.0] = "new"

    reader_goes_second(write, lambda: table[True])


def frozen_dataclass_key_bug():
    @dataclasses.dataclass(frozen=True)
    class Key:
        name: str

    table = {Key("a"): 0}

    def add():
        table[Key("a")] += 1

    together(add, add)
    assert table[Key("a")] == 2


def enum_key_ok():
    Colour = enum.Enum("Colour", "RED BLUE")
    table = dict.fromkeys(Colour, 0)
    together(lambda: table.update({Colour.RED: 1}), lambda: table.update({Colour(2): 1}))
    assert sum(table.values()) == 2


def heapq_bug():
    heap = [2]
    reader_goes_second(lambda: heapq.heappush(heap, 1), lambda: heap[0])


def bisect_bug():
    ranks = [2]
    reader_goes_second(lambda: bisect.insort(ranks, 1), lambda: bisect.bisect(ranks, 1))


def list_looks_empty_during_sort_bug():
    items = [2, 1]
    sees_half(lambda: items.sort(key=lambda item: item), lambda: len(items), [2])


def bytearray_through_memoryview_bug():
    data = bytearray(1)
    view = memoryview(data)

    def write():
        view[0] = 1

    reader_goes_second(write, lambda: data[0])


def array_bug():
    cells = array.array("i", [0])

    def add():
        cells[0] += 1

    together(add, add)
    assert cells[0] == 2


def string_io_bug():
    out = io.StringIO()
    together(lambda: print("a", file=out), lambda: print("b", file=out))
    assert out.getvalue() == "a\nb\n"


def seek_then_read_bug():
    data = io.BytesIO(b"ab")

    def read_at(offset):
        data.seek(offset)
        assert data.read(1) == b"ab"[offset : offset + 1]

    together(lambda: read_at(0), lambda: read_at(1))


def itertools_count_order_bug():
    ids, got = itertools.count(), [None, None]

    def draw(slot):
        got[slot] = next(ids)

    together(lambda: draw(0), lambda: draw(1))
    assert got == [0, 1]


def shared_iterator_bug():
    jobs, mine, theirs = iter(range(2)), [], []

    def work(done):
        for job in jobs:
            done.append(job)

    together(lambda: work(mine), lambda: work(theirs))
    assert not theirs


def generator_already_executing_bug():
    def numbers():
        number = 0
        while True:
            number += 1
            yield number

    source = numbers()
    together(lambda: next(source), lambda: next(source))


def generator_under_lock_ok():
    source, lock, got = (n * n for n in range(9)), threading.Lock(), []

    def draw():
        with lock:
            got.append(next(source))

    together(draw, draw)
    assert got == [0, 1]


def yield_from_list_bug():
    items = []

    def walk():
        yield from items

    reader_goes_second(lambda: items.append(1), lambda: list(walk()))


def inserted_by_two(table):
    together(lambda: table.setdefault("a", 1), lambda: table.setdefault("b", 1))
    return table


def order_seen_by_popitem_bug():
    assert inserted_by_two({}).popitem()[0] == "b"


def order_seen_by_iterator_bug():
    assert next(iter(inserted_by_two({}))) == "a"


def order_seen_in_copy_bug():
    assert json.dumps({**inserted_by_two({})}) == '{"a": 1, "b": 1}'


def order_breaks_tie_bug():
    table = inserted_by_two({})
    assert max(table, key=table.get) == "a"


def order_never_seen_ok():
    assert inserted_by_two({}) == {"a": 1, "b": 1}


def update_from_pairs_bug():
    pair = ["a", 0]

    def read():
        table = {}
        table.update([pair])
        return table

    reader_goes_second(lambda: pair.__setitem__(1, 1), read)


def position_shifts_bug():
    recent = collections.deque([0])
    reader_goes_second(lambda: recent.appendleft(1), lambda: recent[0])


def heap_compares_in_python_bug():
    @dataclasses.dataclass(order=True)
    class Job:
        rank: int

    heap = [Job(rank) for rank in range(4)]
    together(lambda: heapq.heappop(heap), lambda: heapq.heappop(heap))
    assert sorted(heap) == [Job(2), Job(3)]


def items_as_attributes_bug():
    class Record(dict):
        __getattr__ = dict.__getitem__
        __setattr__ = dict.__setitem__

    record = Record(n=0)
    reader_goes_second(lambda: setattr(record, "n", 1), lambda: record["n"])


def containers_made_in_c_bug():
    user = json.loads('{"user": {"visits": 0}}')["user"]

    def visit():
        user["visits"] += 1

    together(visit, visit)
    assert user["visits"] == 2


def long_chain_of_tuples_ok():
    chain = None
    for number in range(2000):
        chain = number, chain
    together(lambda: chain in [None], lambda: chain == chain[1])
