"""C code that reads a shared list conflicts with a write to it, however the list reaches it."""

# ruff: noqa: C416, C417, RUF017

import collections
import itertools
import json

import pytest
from tests.programs.common import together

from latchwork import explore

chain = itertools.chain


class Rows:
    def __init__(self, row):
        self.row = row

    def __iter__(self):
        yield self.row


WRAPPERS = {
    "zip": lambda row: zip(row, range(9), strict=False),
    "map": lambda row: map(int, row),
    "chain": lambda row: chain([1], row),
    "from_iterable": lambda row: chain.from_iterable([[1], row]),
    "zip_longest": lambda row: itertools.zip_longest(row, [1]),
    "nested": lambda row: enumerate(zip(enumerate(row), range(9), strict=False)),
    "converting": lambda row: map(tuple, [row]),
    "testing": lambda row: map(bool, filter(None, [row])),
}
CONSUMERS = {
    "list": list,
    "set": set,
    "star": lambda items: [*items],
    "for": lambda items: [item for item in items],
    "deque": collections.deque,
    "next": lambda items: (next(items, None), next(items, None)),
}
READERS = {
    "yielded to chain": lambda row: list(chain.from_iterable(each for each in [row])),
    "yielded to max": lambda row: max(each for each in [row, [5]]) is row,
    "yielded to any": lambda row: any(each for each in [row]),
    "yielded to in": lambda row: [] in (each for each in [row]),
    "yielded by an object": lambda row: sum(Rows(row), []),
    "returned as a key": lambda row: sorted([0, 1], key=lambda at: row if at else [5]),
    "returned to map": lambda row: sum(map(lambda _: row, [0]), []),
    "returned to filter": lambda row: list(filter(lambda _: row, [1])),
    "returned to json": lambda row: json.dumps(object(), default=lambda _: row),
    "an item of all": lambda row: all([row]),
}


def verdict_on(prepare, read):
    """The program fails only if the reader goes first, which only a known conflict brings about."""

    def program():
        row, seen = [], []
        prepared = prepare(row)
        together(lambda: row.extend([7, 8]), lambda: seen.append(read(prepared)))
        assert seen[0] == read(prepare(row))

    result = explore(program, None, check=False, schedules=200)
    return result.failure and type(result.failure.exception)


@pytest.mark.parametrize("consumer", CONSUMERS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_an_iterator_reads_its_sources_when_it_is_consumed(wrapper, consumer):
    assert verdict_on(WRAPPERS[wrapper], CONSUMERS[consumer]) is AssertionError


@pytest.mark.parametrize("reader", READERS)
def test_c_code_reads_what_it_is_handed(reader):
    assert verdict_on(lambda row: row, READERS[reader]) is AssertionError
