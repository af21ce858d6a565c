"""Correct code is not failed for using libraries that reach into the interpreter."""

import datetime
import logging
import os
import threading
import time
import types
from unittest import mock

import lazy_object_proxy
import time_machine
import trio
import wrapt

from latchwork import explore
from latchwork.scheduler import supervisor

THEN = datetime.datetime(2001, 6, 1, tzinfo=datetime.UTC)


def a_minute_passes():
    start = datetime.datetime.now(datetime.UTC)
    time.sleep(60)
    assert start.year == 2001 and 60 <= time.time() - start.timestamp() < 61


def test_time_machine_travels_in_virtual_time():
    assert explore(time_machine.travel(THEN)(a_minute_passes)).verdict == "proved"


def test_time_machine_may_set_off_before_the_search():
    with time_machine.travel(THEN):
        time.time()
        assert explore(a_minute_passes).verdict == "proved"


def test_the_search_keeps_its_own_clock():
    with mock.patch("time.monotonic", side_effect=LookupError):
        assert explore(lambda: time.sleep(1)).verdict == "proved"
        execution = mock.MagicMock(request=None, **{"frame_of.return_value": None})
        with mock.patch.object(supervisor, "wait_on", side_effect=[False, True]) as wait:
            supervisor.Supervisor().watch(execution)
    assert wait.call_count == 2


def test_a_spy_on_a_modelled_function_is_called_once():
    def program():
        with mock.patch("time.strftime", wraps=time.strftime) as spy, mock.patch("time.localtime"):
            time.strftime("%Y")
        spy.assert_called_once()

    assert explore(program).verdict == "proved"


def test_no_getter_of_a_proxy_is_run():
    class Proxy(wrapt.ObjectProxy):
        pass

    def program():
        assert sorted(Proxy([2, 1])) == [1, 2]
        lazy_object_proxy.Proxy(None).__wrapped__ = 1

    assert explore(program).failure is None


def test_trio_is_outside_the_model():
    assert "outside the model" in explore(lambda: trio.run(trio.sleep, 0)).reason


def test_a_closed_file_is_not_put_back():
    handler = logging.FileHandler(os.devnull)
    explore(handler.close)
    assert handler.stream is None


def test_a_list_filled_from_an_older_generator_keeps_its_items():
    """As pytz's list of zones is, at its first use."""
    zones, sources = [], [(name for name in "ab")]

    def program():
        if sources:
            zones.extend(sources.pop())

    assert explore(program).verdict == "sampled"
    assert zones == ["a", "b"]


def test_each_execution_finds_the_file_that_an_earlier_one_closed():
    log = types.SimpleNamespace(file=open(os.devnull, "w"))

    def close():
        if log.file is not None:
            log.file.close()
            log.file = None

    def program():
        (other := threading.Thread(target=close)).start()
        close()
        other.join()

    assert type(explore(program, check=False).failure.exception) is AttributeError
