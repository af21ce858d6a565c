import asyncio
import os
import threading
import time

import pytest

import latchwork
from latchwork import ScriptError, after, before, latch, run_script


class Account:
    def __init__(self):
        self.balance = 0
        self.lock = threading.Lock()

    def read(self):
        return self.balance

    def deposit(self):
        self.balance = self.read() + 1

    def hold_lock(self):
        with self.lock:
            latch("inside")

    async def fetch(self):
        await asyncio.sleep(0.01)
        return self.balance

    async def deposit_later(self):
        self.balance = await self.fetch() + 1


def test_threads_run_only_when_and_as_far_as_the_script_says():
    log = []

    def work(name):
        log.append(f"{name} 1")
        latch("skipped")
        latch("middle")
        log.append(f"{name} 2")

    def director(script):
        script.start("A", work, "A")
        script.start("B", work, "B")
        log.append("started")
        script.run("B", until="middle")
        script.run("A")
        log.append("done")

    assert run_script(director).verdict == "sampled"
    assert log == ["started", "B 1", "A 1", "A 2", "done", "B 2"]


@pytest.mark.parametrize(
    ("where", "balance"),
    [(after(Account.read), 1), (after("Account.read"), 1), (before("read"), 2)],
    ids=str,
)
def test_a_function_is_a_latch_in_unmodified_code(where, balance):
    account = Account()

    def director(script):
        script.start("A", account.deposit)
        script.run("A", until=where)
        account.deposit()

    run_script(director)
    assert account.balance == balance


def test_nth_counts_calls():
    account = Account()

    def director(script):
        script.start("A", lambda: [account.deposit() for _ in range(5)])
        script.run("A", until=before(Account.deposit, nth=3))
        assert account.balance == 2

    run_script(director)
    assert account.balance == 5


def test_a_thread_that_the_code_starts_itself_can_be_held():
    account = Account()

    def program():
        workers = [threading.Thread(target=account.deposit) for _ in range(2)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()

    def director(script):
        script.start("main", program)
        script.release("main")
        script.run("Thread-1", until=after(Account.read))
        script.run("Thread-2")

    run_script(director)
    assert account.balance == 1


def test_a_held_task_lets_the_rest_of_its_loop_go_on():
    account = Account()

    def director(script):
        script.start("A", account.deposit_later)
        script.start("B", account.deposit_later)
        script.run("A", until=after(Account.fetch))
        script.run("B")
        assert account.balance == 1

    run_script(director)
    assert account.balance == 1


def test_a_task_can_be_held_at_a_named_latch():
    log = []

    async def work():
        log.append(1)
        await latchwork.async_latch("middle")
        log.append(2)

    def director(script):
        script.start("A", work)
        script.run("A", until="middle")
        log.append("script")

    run_script(director)
    assert log == [1, "script", 2]


def test_latches_do_nothing_outside_a_script():
    account = Account()
    account.hold_lock()
    assert asyncio.run(latchwork.async_latch("anywhere")) is None
    assert not account.lock.locked()


def test_time_is_virtual():
    def director(script):
        started = time.monotonic()
        script.start("A", time.sleep, 86_400)
        script.run("A")
        assert 86_400 <= time.monotonic() - started < 86_401

    run_script(director)


def spin():
    while True:
        pass


def blocked_by_a_held_thread(script):
    account = Account()
    script.start("A", account.hold_lock)
    script.start("B", account.hold_lock)
    script.run("A", until="inside")
    script.run("B", until="inside")


def swallowing(script):
    script.start("B", lambda: None)
    try:
        script.run("B", until="inside")
    except BaseException:
        pass


@pytest.mark.parametrize(
    ("director", "stuck", "words"),
    [
        (blocked_by_a_held_thread, True, "is blocked at .*, while the script holds 'A'"),
        (lambda s: (s.start("B", spin), s.run("B", until="inside")), True, "spins at"),
        (lambda s: (s.start("B", int), s.run("B", until="inside")), False, "ended without"),
        (lambda s: (s.start("A", int), s.run("B", until="inside")), False, "there are: 'A'"),
        (swallowing, False, "ended without"),
    ],
)
def test_a_script_that_cannot_be_followed_names_the_thread_and_the_latch(director, stuck, words):
    with pytest.raises(ScriptError, match=words) as caught:
        run_script(director, check=False)
    assert (caught.value.thread, caught.value.latch, caught.value.stuck) == ("B", "inside", stuck)


def test_a_thread_that_is_really_blocked_does_not_hang_the_script(monkeypatch):
    monkeypatch.setattr("latchwork.scripts.script.PATIENCE", 0.2)
    out, into = os.pipe()
    try:
        with pytest.raises(ScriptError, match="'A' did not reach the latch 'x'") as caught:
            run_script(lambda s: (s.start("A", lambda: os.read(out, 1)), s.run("A", until="x")))
    finally:
        os.close(into)
        os.close(out)
    assert caught.value.stuck


def test_an_exception_in_a_scripted_thread_is_a_failure():
    def director(script):
        script.start("A", lambda: 1 / 0)
        script.run("A")

    assert run_script(director, check=False).failure.kind == "exception"
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        run_script(director)


@pytest.mark.parametrize(("restore", "left"), [(False, 1), (True, 0)])
def test_writes_are_undone_only_on_request(restore, left):
    account = Account()
    run_script(lambda script: account.deposit(), restore=restore)
    assert account.balance == left


def test_a_thread_that_a_script_started_has_ended_afterwards():
    thread = threading.Thread(target=int)
    run_script(lambda script: thread.start())
    thread.join()
    assert not thread.is_alive()


def test_a_built_in_function_is_refused_as_a_latch():
    with pytest.raises(TypeError, match="written in Python"):
        before(time.sleep)


def test_an_exception_in_a_scripted_task_is_the_failure_and_not_its_missed_latch():
    async def broken():
        raise KeyError("gone")

    result = run_script(lambda s: (s.start("A", broken), s.run("A", until="x")), check=False)
    assert result.failure.message == "KeyError: 'gone'"
