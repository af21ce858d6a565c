import _thread
import asyncio
import gc
import itertools
import operator
import os
import signal
import sys
import threading

import pytest

import latchwork
from latchwork import ReplayError, explore, replay


def test_a_failure_raises_with_its_explanation(shown):
    with pytest.raises(AssertionError, match=r"(?s)answer-A.*delayed.*latchwork replay"):
        explore(shown.stale_write)


def test_schedules_counts_every_execution(shown):
    calls = itertools.count()
    result = explore(lambda: (next(calls), shown.sound()))
    assert (result.verdict, result.schedules) == ("proved", next(calls))


def test_a_search_that_is_cut_short_is_no_proof(shown):
    result = explore(shown.endless, schedules=30)
    assert (result.verdict, result.schedules) == ("sampled", 30)
    assert "limit on schedules" in result.reason


def test_a_seed_fixes_the_whole_sequence(shown):
    def orders(seed):
        seen = []
        note = latchwork.unobserved(lambda order: seen.append(tuple(order)))

        def program():
            order = []
            shown.together(*[lambda n=n: order.append(n) for n in range(6)])
            note(order)

        explore(program, budget=None, schedules=60, seed=seed)
        return seen

    assert orders(1) == orders(1) != orders(2)


@pytest.mark.parametrize(("threads", "rounds", "classes"), [(2, 2, 6), (3, 1, 6), (3, 2, 90)])
def test_each_class_of_schedules_is_run_exactly_once(shown, monkeypatch, threads, rounds, classes):
    monkeypatch.setattr("latchwork.search.searcher.SAMPLE_EVERY", 10**9)
    seen = []
    note = latchwork.unobserved(lambda order: seen.append(tuple(order)))

    def program():
        lock, order = threading.Lock(), []

        def work(name):
            for _ in range(rounds):
                with lock:
                    order.append(name)

        shown.together(*[lambda n=n: work(n) for n in range(threads)])
        note(order)

    assert explore(program).verdict == "proved"
    assert len(set(seen[-classes:])) == len(set(seen)) == classes


def test_the_stall_allowance_decides_what_is_a_race(shown):
    assert explore(shown.sleep_as_join, stall=0.04).verdict == "proved"
    assert explore(shown.sleep_as_join, stall=0.05, check=False).verdict == "failed"


def test_ready_tasks_are_reordered_only_on_request():
    async def program():
        order = []

        async def step(name):
            await asyncio.sleep(0)
            order.append(name)

        await asyncio.gather(step("a"), step("b"))
        assert order == ["a", "b"]

    assert explore(program).verdict == "proved"
    failure = explore(program, reorder=True, check=False).failure
    assert replay(program, failure.token, check=False).verdict == "failed"


def test_a_violation_has_its_own_kind():
    def program():
        raise latchwork.Violation("out of order")

    assert explore(program, check=False).failure.kind == "violation"


def test_the_callers_objects_are_as_before(shown):
    chat, log, table = shown.Chat(), [1], {"a": 1, "b": 2}

    def program():
        shown.together(chat.cancel, lambda: log.append(2), lambda: table.pop("a"))

    assert explore(program).verdict == "proved"
    assert (chat.active, log, list(table)) == ("A", [1], ["a", "b"])


def process_state(shown):
    return (
        threading.enumerate(),
        _thread._count(),
        shown.Chat.deliver.__code__,
        threading.Thread.start.__code__,
        dict(vars(shown.Chat)),
        gc.isenabled(),
        signal.getsignal(signal.SIGINT),
        sys.unraisablehook,
        sys.getprofile(),
        getattr(os, "sched_getaffinity", int)(0),
    )


@pytest.mark.parametrize("name", ["sound", "stale_write", "deadlock", "missed_pulse"])
def test_the_process_is_as_before(shown, name):
    state = process_state(shown)
    explore(getattr(shown, name), check=False)
    assert process_state(shown) == state


@pytest.fixture
def ctrl_c():
    """A job in the background inherits an order to ignore it."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_ctrl_c_stops_the_search_and_says_how_far_it_got(shown, ctrl_c, in_a_loop):
    calls, state = itertools.count(1), process_state(shown)

    def program():
        if next(calls) == 7:
            _thread.interrupt_main()
            for _ in itertools.count() if in_a_loop else ():
                pass
        shown.endless()

    with pytest.raises(KeyboardInterrupt) as caught:
        explore(program, budget=60)
    assert caught.value.__notes__ == [
        f"Interrupted after {next(calls) - 1} schedules, with no verdict."
    ]
    assert process_state(shown) == state


def test_a_thread_outside_the_run_goes_on_untouched(shown):
    asked, answered, chat = threading.Event(), threading.Event(), shown.Chat()

    def outsider():
        asked.wait()
        chat.cancel()
        answered.set()

    @latchwork.unobserved
    def let_it_run():
        asked.set()
        assert answered.wait(30)

    thread = threading.Thread(target=outsider)
    thread.start()
    assert explore(lambda: (shown.sound(), let_it_run())).verdict == "proved"
    thread.join()
    assert chat.active is None


def test_memory_stays_flat_over_many_executions(shown):
    sizes = []
    calls = itertools.count(1)

    @latchwork.unobserved
    def measure():
        if next(calls) % 500 == 0:
            gc.collect()
            sizes.append(sys.getallocatedblocks())

    def program():
        lock = threading.Lock()

        def work():
            for _ in range(4):
                with lock:
                    pass

        shown.together(work, work, work)
        measure()

    explore(program, budget=None, schedules=2000)
    assert sizes[-1] - sizes[0] < 3000


def test_a_token_that_no_longer_fits_says_so(shown):
    token = explore(shown.stale_write, check=False).failure.token
    with pytest.raises(ReplayError, match="no longer fits"):
        replay(shown.sound, token)


@pytest.mark.parametrize(
    "damage", [lambda t: t[:-4], lambda t: t[4:], lambda t: "", lambda t: t[:12] + "!" + t[14:]]
)
def test_a_damaged_token_is_refused(shown, damage):
    token = explore(shown.stale_write, check=False).failure.token
    with pytest.raises(ReplayError):
        replay(shown.stale_write, damage(token))


def test_a_token_that_a_terminal_wrapped_still_replays(shown):
    token = explore(shown.deadlock, check=False).failure.token
    result = replay(shown.deadlock, f" {token[:9]}\r\n{token[9:]}\n", check=False)
    assert result.failure.kind == "deadlock"


def generator():
    yield


@pytest.mark.parametrize(
    ("function", "options", "error", "words"),
    [
        (3, {}, TypeError, "expected a function"),
        (lambda chat: None, {}, TypeError, "needs 'chat'"),
        (generator, {}, TypeError, "generator"),
        (int, {"budget": -1}, ValueError, "budget"),
        (int, {"stall": float("nan")}, ValueError, "stall"),
        (int, {"schedules": 0}, ValueError, "schedules"),
    ],
)
def test_a_bad_call_names_its_cause(function, options, error, words):
    with pytest.raises(error, match=words):
        explore(function, **options)


def test_long_private_work_is_not_cut_short(shown):
    def work():
        box, squares = shown.Chat(), {}
        for number in range(60_000):
            box.active = squares[number % 7] = [number]

    result = explore(lambda: shown.together(work, work), budget=None)
    assert result.verdict == "proved" and result.schedules <= 2


def test_threads_that_only_read_a_list_through_c_do_not_conflict(shown):
    def program():
        words, rows = ["a", "b"], [[1], [2]]

        def read():
            for _ in range(3):
                list(map(operator.methodcaller("upper"), words))
                list(itertools.islice(itertools.cycle(rows), 3))

        shown.together(read, read)

    assert explore(program).schedules <= 3  # warm-up alone; a conflict would need dozens


def test_writes_by_the_items_of_a_long_iterator_are_undone():
    compared = []

    class Row:
        def __lt__(self, other):
            compared.append(self)
            return False

    rows = [Row() for _ in range(100)]
    assert explore(lambda: max(iter(rows))).verdict == "proved"
    assert compared == []
