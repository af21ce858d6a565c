"""A suite written for other plugins, with no thought of Latchwork."""

import asyncio

import anyio
import pytest
import pytest_asyncio
from counting import Counter, twice


@pytest_asyncio.fixture
async def counter():
    yield Counter()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def module_loop():
    return asyncio.get_running_loop()


@pytest.fixture
async def group():
    async with anyio.create_task_group() as group:
        yield group


@pytest.mark.asyncio
async def test_asyncio_racy(counter):
    await asyncio.gather(counter.add_after(0.01), counter.add_after(0.4))
    assert counter.count == 2


@pytest.mark.asyncio(loop_scope="module")
async def test_module_loop(module_loop):
    assert module_loop is asyncio.get_running_loop()


@pytest.mark.anyio
async def test_anyio(group):
    done = anyio.Event()

    async def finish():
        done.set()

    group.start_soon(finish)
    await done.wait()


def test_threads():
    counter = Counter()
    twice(counter.add_safely)
    assert counter.count == 2
