"""Finalisers and weak references: objects must die when they would in CPython."""

import asyncio
import gc
import queue
import tempfile
import threading
import time
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .common import Box, reader_goes_second, same_for_both, started, together


def weak_reference_dies_at_once_ok():
    box = Box()
    reference = weakref.ref(box)
    together(box.add_locked, box.add_locked)
    del box
    assert reference() is None


def weak_reference_checked_then_used_bug():
    owner = [Box()]
    reference = weakref.ref(owner[0])

    def use():
        if reference() is not None:
            reference().add()

    together(use, owner.clear)


def weak_value_cache_bug():
    cache = weakref.WeakValueDictionary()

    def get():
        box = cache.get("a")
        if box is None:
            box = cache["a"] = Box()
        return box

    same_for_both(get)


def weak_set_forgets_ok():
    listeners, lock = weakref.WeakSet(), threading.Lock()

    def visit():
        box = Box()
        with lock:
            listeners.add(box)
            del box

    together(visit, visit)
    assert not listeners


def finaliser_takes_lock_ok():
    closed = Box()
    together(lambda: Handle(closed), lambda: Handle(closed))
    assert closed.value == 2


def finalize_race_bug():
    closed = Box()

    def use():
        weakref.finalize(Box(), closed.add)

    together(use, use)
    assert closed.value == 2


def replaced_attribute_is_freed_ok():
    holder = Box(Box())
    reference = weakref.ref(holder.value)
    together(lambda: setattr(holder, "value", None))
    assert reference() is None


def cycle_collected_on_request_ok():
    box = Box()
    box.value = box
    reference = weakref.ref(box)
    del box
    gc.collect()
    assert reference() is None


def garbage_with_finalisers_quiet():
    closed = Box()

    class Node:
        def __init__(self):
            self.me = self

        def __del__(self):
            closed.add_locked()

    def churn():
        for _ in range(500):
            Node()

    together(churn, churn)


class Handle:
    def __init__(self, closed):
        self.closed = closed

    def __del__(self):
        self.closed.add_locked()


def freed_when_function_returns_ok():
    closed = Box()

    def count():
        handles = [Handle(closed)]
        return len(handles)

    opened = count()
    assert closed.value == opened


def thread_local_freed_with_its_thread_ok():
    closed, local = Box(), threading.local()
    together(lambda: setattr(local, "handle", Handle(closed)))
    assert closed.value == 1


def rows(box):
    with box.lock:
        yield from range(2)


def abandoned_generator_releases_lock_ok():
    box = Box()
    for _ in enumerate(rows(box)):
        break
    box.add_locked()


def generator_dropped_with_its_list_ok():
    box = Box()
    sources = [rows(box)]
    next(sources[0])
    sources = None
    box.add_locked()


def weak_callback_in_c_wakes_thread_ok():
    deaths, box = queue.SimpleQueue(), Box()
    reference = weakref.ref(box, deaths.put)
    waiter = started(deaths.get)
    time.sleep(1)
    del box
    waiter.join()
    assert reference() is None


async def finished_task_is_freed_ok():
    tasks = weakref.WeakSet([asyncio.create_task(asyncio.sleep(0))])
    await asyncio.sleep(1)
    assert not tasks


def freed_after_a_loop_ok():
    class Resource:
        pass

    def look_at(resource):
        while resource is not None:
            return

    resource, turns = Resource(), 1
    reference = weakref.ref(resource)
    look_at(resource)
    while turns:
        turns -= 1
    del resource
    assert reference() is None


def finaliser_after_sorted_ok():
    log = []

    class Resource:
        def __del__(self):
            log.append(1)

    def use():
        return len(sorted((Resource(),)))

    assert use() and log


def flushed_when_dropped(write):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", ResourceWarning)
        write(path := Path(folder, "file"))
        assert path.read_text() == "x"


def file_in_a_dropped_list_ok():
    flushed_when_dropped(lambda path: [path.open("w")][0].write("x"))


def file_in_a_dropped_copy_ok():
    def write(path):
        files = [path.open("w")]
        for file in files[:]:
            file.write("x")
        files.clear()

    flushed_when_dropped(write)


def buffer_released_when_dropped_ok():
    data = bytearray(b"abc")
    views = [memoryview(data)]
    for view in views.copy():
        assert view.nbytes == 3
    views.clear()
    del view
    data.extend(b"x")


def weak_value_dies_between_check_and_use_bug():
    held = [Box()]
    cache = weakref.WeakValueDictionary(key=held[0])

    def drop():
        held.clear()

    together(drop, lambda: "key" in cache and cache["key"])


def _dead_after(work, wait):
    """Only a thread holds the object, which must be gone once `wait` has returned."""
    box = Box()
    reference = weakref.ref(box)
    thread = threading.Thread(target=work, args=(box,))
    del box
    thread.start()
    wait(thread)
    assert reference() is None


def death_comes_after_the_signal_bug():
    done = threading.Event()
    _dead_after(lambda box: done.set(), lambda thread: done.wait())


def death_comes_before_the_join_ok():
    _dead_after(lambda box: box.add_locked(), threading.Thread.join)


def weak_method_dies_between_check_and_call_bug():
    held = [Box()]
    method = weakref.WeakMethod(held[0].add)
    together(lambda: method() and method()(), held.clear)


def proxy_outlives_its_object_bug():
    held = [Box()]
    proxy = weakref.proxy(held[0])
    together(lambda: proxy.value, held.clear)


def weak_set_shrinks_bug():
    asyncio.run(asyncio.sleep(0))  # its register of tasks is a weak set too, which needs no hooks
    held = [Box()]
    members = weakref.WeakSet(held)
    reader_goes_second(held.clear, lambda: len(members))


def _read_after_the_signal(write):
    with tempfile.TemporaryDirectory() as folder:
        path, done = Path(folder, "data"), threading.Event()
        writer = started(lambda: write(path, done))
        done.wait()
        text = path.read_text()
        writer.join()
    assert text == "data"


def file_is_flushed_only_when_dropped_bug():
    def write(path, done):
        file = open(path, "w")
        file.write("data")
        done.set()

    with warnings.catch_warnings(action="ignore"):
        _read_after_the_signal(write)


def file_is_closed_before_the_signal_ok():
    def write(path, done):
        with open(path, "w") as file:
            file.write("data")
        done.set()

    _read_after_the_signal(write)


def worker_still_holds_its_argument_after_the_result_bug():
    with ThreadPoolExecutor(1) as pool:
        reference = weakref.ref(box := Box())
        pool.submit(Box.add, box).result()
        del box
        assert reference() is None


def closed_file_is_freed_ok():
    with open(__file__) as file:
        reference = weakref.ref(file)
        file.close()
    del file
    assert reference() is None


def weak_method_whose_owner_is_dropped_ok():
    held = [Box()]
    method = weakref.WeakMethod(held[0].add)
    together(lambda: (found := method()) and found(), held.clear)


def weak_reference_to_what_outlives_the_threads_ok():
    box = Box()
    reference = weakref.ref(box)
    together(*[lambda: [reference().value for _ in range(4)]] * 3)


def weak_reference_to_an_object_that_c_made_bug():
    held = [{1} | {2}]
    reference = weakref.ref(held[0])
    together(lambda: reference() and len(reference()), held.clear)


def proxy_is_seen_through_without_a_look_up_ok():
    class Sealed(list):
        def __getattribute__(self, name):
            raise PermissionError(name)

    sealed = Sealed()
    assert len(weakref.proxy(sealed)) == 0
