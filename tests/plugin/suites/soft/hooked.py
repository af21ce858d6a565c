"""When explored, the tests named `bad` fail, and no others."""

import threading

import pytest

import latchwork

HANDLERS = []


def loses_an_update():
    count = [0]

    def add():
        count[0] += 1

    thread = threading.Thread(target=add)
    thread.start()
    add()
    thread.join()
    return count != [2]


def test_bad_in_a_rare_schedule(soft):
    if loses_an_update():
        soft.append("lost an update")


def test_bad_for_its_duration():
    pass


def test_good_report(outcome):
    loses_an_update()


def test_good_skip(outcome):
    pytest.skip()


def test_good_as_usual(outcome):
    latchwork.explore(lambda: None)


def test_bad_race(outcome):
    assert not loses_an_update()


def test_bad_deadlock(outcome):
    threading.Event().wait()


@pytest.fixture
def verified(request):
    yield
    if (report := getattr(request.node, "rep_call", None)) and report.passed:
        pytest.fail("checked after a pass")


def test_bad_check_after_a_pass(verified):
    pass


@pytest.fixture(scope="class")
def handler():
    assert not HANDLERS
    HANDLERS.append("handler")
    yield
    HANDLERS.clear()


@pytest.fixture(scope="class")
def workers():
    started = []
    yield started
    for stop, stopped in started:
        stop.set()
        assert stopped.wait(5)


class TestWider:
    def test_good_removal(self, handler):
        HANDLERS.remove("handler")

    def test_good_daemon(self, workers):
        stop, stopped = threading.Event(), threading.Event()
        threading.Thread(target=lambda: stop.wait() and stopped.set(), daemon=True).start()
        workers.append((stop, stopped))


def test_good_after_the_teardown():
    assert not HANDLERS
