"""An object goes unrecorded while it is new, and a loop's repeats do too: neither hides a race."""

import collections
import contextvars
import functools
import queue
import sys
import threading
import time
import types
from types import SimpleNamespace

import latchwork

from .common import Box, started, together


def never_seen_unfinished(make, finish, is_finished, between=int):
    """Fails if a reader can come between the publication of a new object and its next write."""
    shelf = SimpleNamespace(item=None)

    def write():
        shelf.item = item = make()
        between()
        finish(item)

    def read():
        item = shelf.item
        assert item is None or is_finished(item)

    together(write, read)


def long_private_loop():
    for _ in range(2500):
        pass


def instance_published_too_soon_bug():
    never_seen_unfinished(Box, Box.add, lambda box: box.value)


def list_published_too_soon_bug():
    never_seen_unfinished(lambda: [], lambda items: items.append(1), len)


def product_published_too_soon_bug():
    never_seen_unfinished(lambda: [0] * 2, lambda items: items.__setitem__(1, 1), sum)


def split_published_too_soon_bug():
    never_seen_unfinished(lambda: " a ".split(), lambda words: words.clear(), lambda w: not w)


def published_before_a_long_loop_bug():
    never_seen_unfinished(Box, Box.add, lambda box: box.value, long_private_loop)


def cell_published_too_soon_bug():
    def make():
        done = False

        def finish():
            nonlocal done
            done = True

        return finish, lambda: done

    never_seen_unfinished(make, lambda pair: pair[0](), lambda pair: pair[1]())


def finished_before_it_is_published_ok():
    def make():
        box = Box()
        box.add()
        return box

    never_seen_unfinished(make, id, lambda box: box.value)


def changed_after_hand_over(give, take):
    def write():
        items = []
        for number in range(6):
            items.append(number)
            if number == 3:
                give(items)

    def read():
        items = take()
        assert items is None or len(items) != 5

    together(write, read)


def changed_after_a_queue_took_it_bug():
    jobs = queue.SimpleQueue()
    changed_after_hand_over(jobs.put, jobs.get)


def changed_after_unobserved_code_passed_it_on_bug():
    shelf = [None]
    changed_after_hand_over(latchwork.unobserved(shelf.append), latchwork.unobserved(shelf.pop))


def changed_after_a_context_took_it_bug():
    variable, context = contextvars.ContextVar("items"), contextvars.Context()
    changed_after_hand_over(
        lambda items: context.run(variable.set, items), lambda: context.get(variable)
    )


def changed_after_its_thread_started_bug():
    counts, seen = {}, []
    for number in range(6):
        counts["last"] = number
        if number == 3:
            thread = started(lambda: seen.append(counts["last"]))
    thread.join()
    assert seen != [4]


def written_in_a_loop_that_lets_go_of_its_lock_bug():
    box, seen = Box(), []

    def write():
        box.lock.acquire()
        for number in range(6):
            box.value = number
            if number == 3:
                box.lock.release()

    def read():
        with box.lock:
            seen.append(box.value)

    together(write, read)
    assert seen != [4]


def published_before_a_yield_when_time_is_tight_bug():
    time.sleep(0.3)
    time.sleep(0.3)
    seen = {}

    def write():
        seen["it"] = True
        time.sleep(0)

    thread = started(write)
    time.sleep(0.3)
    assert seen
    thread.join()


def new_object_that_shares_its_attributes_bug():
    state = {"count": 0}

    class Borg:
        def __init__(self):
            self.count = 0
            self.__dict__ = state

    def add():
        Borg().count += 1

    together(add, add)
    assert state["count"] == 2


def sum_that_is_an_old_list_bug():
    items = []

    class Source:
        def __add__(self, other):
            return items

    def add():
        mine = Source() + 1
        if not mine:
            mine.append(1)

    together(add, add)
    assert items == [1]


def list_that_a_shared_generator_yields_bug():
    def generate():
        items = []
        yield items
        assert items
        yield items

    shared, lock = generate(), threading.Lock()

    def take():
        with lock:
            items = next(shared)
        items.append(1)

    together(take, take)


def factory_changed_in_a_loop_bug():
    numbers, table = iter([1, 2]), {}

    def fill():
        mine = collections.defaultdict(int)
        for key in range(4):
            if key == 3:
                mine.default_factory = numbers.__next__
            table["mine"] = mine[key]

    together(fill, lambda: next(numbers))
    assert table["mine"] == 1


def enumerated_while_it_changes_bug():
    cells, seen = [0] * 5, []

    def write():
        cells[:] = [1] * 5

    together(lambda: seen.extend([cell for _, cell in enumerate(cells)]), write)
    assert seen != [0, 0, 0, 0, 1]


def zipped_with_a_shared_iterator_bug():
    shared, seen = iter(range(5)), []

    def pair():
        for _, number in zip([0] * 4, shared, strict=False):
            seen.append(number)

    together(pair, lambda: next(shared))
    assert seen != [0, 1, 2, 4]


def threads_listed_late_bug():
    def count():
        assert "worker" not in [thread.name for thread in threading.enumerate()]

    counter = started(count)
    started(int, name="worker").join()
    counter.join()


TABLE = {"rows": [0, 0, 0]}
TALLY = Box()


def loops_over_older_objects_are_undone_ok():
    assert (TABLE, TALLY.value) == ({"rows": [0, 0, 0]}, 0)
    for rows in ([0, 0, 0], TABLE["rows"][:], TABLE["rows"]):
        for at in range(3):
            rows[at] += 1
            rows.append(at)
    for box in (Box(), TALLY):
        for _ in range(3):
            box.value += 1
    together(TALLY.add_locked, TALLY.add_locked)


def loop_that_fills_a_private_list_is_no_spin_ok():
    def fill():
        items = []
        while len(items) < 300:
            items.append(0)
            items.append(0)

    together(fill, fill)


def spin_after_an_earlier_loop_ok():
    flags = SimpleNamespace(ready=False)

    def wait():
        countdown()
        while not flags.ready:
            pass

    def countdown(left=1):
        while left:
            left -= 1

    together(wait, lambda: setattr(flags, "ready", True))


def half_made(put, peek):
    def write():
        box = Box(1)
        put(box)
        box.value = 2

    def read():
        box = peek()
        assert box is None or box.value == 2

    together(write, read)


def singleton_via_class_dict_bug():
    class Service:
        ready = False

        @classmethod
        def get(cls):
            it = cls.__dict__.get("_instance")
            if it is None:
                it = cls._instance = cls()
                it.ready = True
            return it

    def use():
        assert Service.get().ready

    together(use, use)


def module_put_in_sys_modules_bug():
    def load():
        module = sys.modules["late_plugin"] = types.ModuleType("late_plugin")
        module.ready = True

    def use():
        try:
            import late_plugin
        except ImportError:
            return
        assert late_plugin.ready

    together(load, use)


def subclasses_bug():
    class Base:
        pass

    def define():
        class Plugin(Base):
            names = []  # noqa: RUF012

        Plugin.names.append(1)

    def scan():
        for cls in Base.__subclasses__():
            assert cls.names

    together(define, scan)


def attribute_through_bound_method_bug():
    class C:
        def f(self):
            pass

        f.cache = None

    c = C()
    half_made(lambda b: setattr(C.f, "cache", b), lambda: c.f.cache)


def partial_keywords_bug():
    p = functools.partial(lambda box=None: box)
    half_made(lambda b: p.keywords.update(box=b), p)


def eval_locals_bug():
    scope = {"x": None}
    half_made(lambda b: scope.update(x=b), lambda: eval("x", {}, scope))


def special_method_swapped_bug():
    class C:
        def __call__(self):
            return None

    half_made(lambda b: setattr(C, "__call__", lambda self: b), C())


def defaults_bug():
    def peek(box=None):
        return box

    half_made(lambda b: setattr(peek, "__defaults__", (b,)), peek)


def shared_yield_from_bug():  # ValueError: generator already executing
    def count():
        box = Box()
        while True:
            box.value += 1
            yield box.value

    def ids():
        yield from count()

    shared = ids()
    together(lambda: next(shared), lambda: next(shared))
