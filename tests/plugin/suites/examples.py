import asyncio
import unittest

import pytest
from counting import Counter, twice
from hypothesis import assume, given, note, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.latchwork
FEW = settings(max_examples=8, derandomize=True)


@pytest.fixture
def counter():
    return Counter()


@FEW
@given(size=st.integers(0, 1000))
def test_racy(counter, size):
    note(f"noted {size}")
    twice(counter.add if size >= 10 else counter.add_safely)
    assert counter.count == 2


@pytest.mark.latchwork(require_proof=True)
@FEW
@given(st.lists(st.integers()))
def test_sound(counter, items):
    assume(items)
    before = len(items)
    items.append(0)
    twice(counter.add_safely)
    assert counter.count == 2 <= len(items) == before + 1


@FEW
@given(st.data())
def test_draws(data):
    counter = Counter()
    twice(counter.add if data.draw(st.integers(0, 1000)) >= 10 else counter.add_safely)
    assert counter.count == 2


@FEW
@given(st.randoms())
def test_randoms(counter, random):
    twice(counter.add if random.randint(0, 3) else counter.add_safely)
    assert counter.count == 2


@FEW
@given(st.sampled_from([20, 0.02]))
async def test_async(counter, delay):
    await asyncio.gather(counter.add_after(0.01), counter.add_after(delay))
    assert counter.count == 2


class Case(unittest.TestCase):
    def setUp(self):
        self.counter = Counter()

    @FEW
    @given(st.integers())
    def test_method(self, start):
        self.counter.count += start
        twice(self.counter.add_safely)
        self.assertEqual(self.counter.count, start + 2)
