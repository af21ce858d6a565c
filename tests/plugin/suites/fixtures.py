"""Every test here passes, and is proved."""

import asyncio
import contextvars
import logging
import os
import queue
import threading
import unittest
import warnings
from unittest import mock

import pytest
from counting import Counter, twice

import latchwork

pytestmark = pytest.mark.latchwork
USER = contextvars.ContextVar("user")
EVENTS = []
note = latchwork.unobserved(EVENTS.append)
START = os.getcwd()


@pytest.fixture(scope="module", autouse=True)
def once():
    note("module")
    yield
    assert EVENTS.count("module") == EVENTS.count("late") == 1
    assert EVENTS.count("set up") == EVENTS.count("torn down") == EVENTS.count("finalized") > 10
    assert "COLOUR" not in os.environ
    assert os.getcwd() == START


@pytest.fixture(scope="module")
def late():
    note("late")
    return ["module"]


@pytest.fixture
def counter(request):
    note("set up")
    request.addfinalizer(lambda: note("finalized"))
    counter = Counter()
    yield counter
    note("torn down")


@pytest.fixture(autouse=True)
def race(counter):
    twice(counter.add_safely)


def test_fresh(counter, request):
    assert counter.count == 2
    assert request.getfixturevalue("counter") is counter
    assert request.getfixturevalue("late") == ["module"]
    assert request.node.name == "test_fresh"


@pytest.fixture(params=[1, 2])
def number(request):
    return request.param


@pytest.mark.parametrize("items", [[]])
def test_parameters(items, number, request):
    items.append(number)
    assert items == [request.node.callspec.params["number"]]


@pytest.fixture
def jobs():
    jobs = queue.Queue()
    worker = threading.Thread(target=lambda: [job() for job in iter(jobs.get, None)])
    worker.start()
    yield jobs
    jobs.put(None)
    worker.join()


def test_a_fixtures_thread(jobs):
    done = threading.Event()
    jobs.put(done.set)
    assert done.wait(5)


def test_files(tmp_path, monkeypatch):
    assert not list(tmp_path.iterdir())
    assert "COLOUR" not in os.environ
    monkeypatch.setenv("COLOUR", "red")
    monkeypatch.chdir(tmp_path)
    with open("file", "x") as file:
        file.write("text")
    assert (tmp_path / "file").read_text() == "text"


def test_capture(capsys, caplog, record_property):
    print("printed")
    logging.warning("logged")
    record_property("answer", 42)
    assert capsys.readouterr().out == "printed\n"
    assert caplog.messages == ["logged"]
    assert caplog.text.count("logged") == 1


def test_raises_and_warns():
    with pytest.raises(KeyError, match="absent"):
        {}["absent"]
    with pytest.warns(UserWarning, match="expected"):
        warnings.warn("expected", stacklevel=1)
    warnings.warn("shown once", stacklevel=1)


@mock.patch("os.getlogin", return_value="ada")
def test_patched(getlogin, counter):
    assert os.getlogin() == "ada"
    getlogin.assert_called_once()


@pytest.fixture
async def doubler():
    USER.set("ada")
    inbox, outbox = asyncio.Queue(), asyncio.Queue()

    async def serve():
        while True:
            outbox.put_nowait(2 * await inbox.get())

    async with asyncio.TaskGroup() as group:
        server = group.create_task(serve())
        yield inbox, outbox
        server.cancel()


@pytest.fixture
def loop():
    return asyncio.get_event_loop()


@pytest.fixture
async def question(doubler):
    await doubler[0].put(21)


async def test_async_fixtures(loop, doubler, question):
    assert await doubler[1].get() == 42
    assert USER.get() == "ada"
    assert loop is asyncio.get_running_loop()


class TestClass:
    def setup_method(self, method):
        assert not vars(self)
        self.seen = [method.__name__]

    @pytest.fixture
    def late(self, late):
        self.seen.append("override")
        return [*late, "class"]

    def test_method(self, late):
        assert self.seen == ["test_method", "override"]
        assert late == ["module", "class"]


class Case(unittest.TestCase):
    def setUp(self):
        self.counter = Counter()

    def test_unittest(self):
        twice(self.counter.add_safely)
        self.assertEqual(self.counter.count, 2)


class AsyncCase(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self):
        self.counter = Counter()

    async def test_unittest(self):
        await self.counter.add_after(3600)
        self.assertEqual(self.counter.count, 1)
