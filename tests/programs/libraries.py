"""The standard library and installed packages as code under test."""

import asyncio
import datetime
import io
import logging
import logging.handlers
import queue
import re
import threading
import time
import unittest
import warnings
from unittest import mock

import httpx2
import orjson
import pydantic
import pytest

from .common import Box, reader_goes_second, together


def regex_cache_ok():
    together(lambda: re.match(r"a+\d", "a1"), lambda: re.match(r"b+\d", "b1"))


def strptime_ok():
    def parse():
        assert datetime.datetime.strptime("2020-01-02", "%Y-%m-%d").day == 2

    together(parse, parse)


def import_inside_threads_ok():
    def convert():
        import colorsys

        assert colorsys.rgb_to_hsv(0, 0, 0) == (0, 0, 0)

    together(convert, convert)


def race_in_module_imported_late_bug():
    import graphlib

    sorter = graphlib.TopologicalSorter()
    together(lambda: sorter.add("a", "b"), lambda: sorter.add("a", "c"))
    assert sorter._node2info["a"].npredecessors == 2


def logging_to_stream_ok():
    out, log = io.StringIO(), logging.getLogger("programs.stream")
    log.propagate = False
    log.addHandler(logging.StreamHandler(out))
    together(lambda: log.warning("a"), lambda: log.warning("b"))
    assert sorted(out.getvalue().split()) == ["a", "b"]


LOG = logging.Logger("timed")  # unregistered, so that pytest adds no handlers
LOG.addHandler(logging.StreamHandler(io.StringIO()))
LOG.handlers[0].setFormatter(logging.Formatter("%(asctime)s %(threadName)s %(message)s"))


def logging_around_locked_update_ok():
    box = Box()

    def work():
        LOG.info("adding")
        box.add_locked()
        LOG.info("added %d", 1)

    together(work, work)
    assert box.value == 2


def logging_an_exception_ok():
    def work():
        try:
            raise ValueError
        except ValueError:
            LOG.exception("failed")

    together(work, work)


def queue_listener_ok():
    records, out = queue.Queue(), io.StringIO()
    listener = logging.handlers.QueueListener(records, logging.StreamHandler(out))
    log = logging.Logger("queued")
    log.addHandler(logging.handlers.QueueHandler(records))
    listener.start()
    log.warning("a")
    listener.stop()
    assert out.getvalue() == "a\n"


def catch_warnings_bug():
    before = warnings.filters

    def quietly():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")

    together(quietly, quietly)
    assert warnings.filters is before


def mock_called_under_lock_ok():
    callback, lock = mock.Mock(), threading.Lock()

    def call():
        with lock:
            callback(1)

    together(call, call)
    assert callback.call_count == 2


def mock_loader_called_twice_bug():
    load, cache = mock.MagicMock(return_value=1), {}

    def get():
        if "a" not in cache:
            cache["a"] = load()

    together(get, get)
    load.assert_called_once()


def patched_sleep_ok():
    with mock.patch("time.sleep") as sleep:
        together(lambda: time.sleep(5))
    sleep.assert_called_once_with(5)


def patched_clock_ok():
    with mock.patch("time.time", return_value=7.0):
        assert time.time() == 7.0
    assert time.time() != 7.0


def patch_in_two_threads_bug():
    box = Box()

    def patched():
        with mock.patch.object(box, "value", 5):
            pass

    together(patched, patched)
    assert box.value == 0


async def async_mock_ok():
    fetch = mock.AsyncMock(return_value=1)
    assert await asyncio.gather(fetch(), fetch()) == [1, 1]


def mock_polled_until_ready_ok():
    is_ready = mock.Mock(side_effect=[False] * 40 + [True])
    while not is_ready():
        time.sleep(1)


class Profile(pydantic.BaseModel, validate_assignment=True):
    visits: int = 0
    tags: list[str] = []


def pydantic_assignment_bug():
    profile = Profile()
    reader_goes_second(lambda: setattr(profile, "visits", 1), lambda: profile.visits)


def pydantic_dump_bug():
    profile = Profile()
    reader_goes_second(lambda: profile.tags.append("new"), profile.model_dump_json)


def extension_reads_nested_list_bug():
    document = {"tags": []}
    reader_goes_second(lambda: document["tags"].append(1), lambda: orjson.dumps(document))


async def http_client_with_mock_transport_ok():
    transport = httpx2.MockTransport(lambda request: httpx2.Response(200, json=1))
    async with httpx2.AsyncClient(transport=transport) as client:
        assert (await client.get("http://test.invalid/")).json() == 1


def pytest_failure_in_thread_bug():
    together(lambda: pytest.fail("not an Exception"))


def isolated_asyncio_test_case_ok():
    class Case(unittest.IsolatedAsyncioTestCase):
        async def runTest(self):
            await asyncio.sleep(0.01)

    result = unittest.TestResult()
    Case().run(result)
    assert result.wasSuccessful()


def warning_names_its_caller_ok():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.warn(*["old"], stacklevel=1)
    assert caught[0].filename == __file__
