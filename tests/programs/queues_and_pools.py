"""The queue classes and concurrent.futures."""

import concurrent.futures as futures
import contextlib
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from .common import Box, started, together


def pipeline(jobs, consumers, items):
    done = []

    def consume():
        while (job := jobs.get()) != 99:
            done.append(job)

    def produce():
        for job in [*range(items), *[99] * consumers]:
            jobs.put(job)

    together(produce, *[consume] * consumers)
    assert sorted(done) == list(range(items))


def bounded_queue_ok():
    pipeline(queue.Queue(1), 1, 3)


def queue_with_two_consumers_ok():
    pipeline(queue.Queue(), 2, 2)


def simple_queue_ok():
    pipeline(queue.SimpleQueue(), 2, 2)


def priority_queue_ok():
    pipeline(queue.PriorityQueue(), 1, 3)


def lifo_sentinel_overtakes_bug():
    pipeline(queue.LifoQueue(), 1, 2)


def queue_timeout_as_end_marker_bug():
    jobs = queue.Queue()
    together(lambda: jobs.put(1), lambda: jobs.get(timeout=0.1))


def peek_into_queue_bug():
    jobs = queue.Queue()
    started(lambda: jobs.put(1))
    assert not list(jobs.queue)


def task_done_too_early_bug():
    jobs, box = queue.Queue(), Box()

    def serve():
        jobs.get()
        jobs.task_done()
        box.add()

    started(serve)
    jobs.put(1)
    jobs.join()
    assert box.value == 1


def pool_map_ok():
    with ThreadPoolExecutor(1) as pool:
        assert list(pool.map(abs, [-1, -2])) == [1, 2]


def as_completed_ok():
    with ThreadPoolExecutor(1) as pool:
        pending = [pool.submit(abs, n) for n in range(2)]
        assert sorted(future.result() for future in futures.as_completed(pending)) == [0, 1]


def as_completed_order_bug():
    with ThreadPoolExecutor(2) as pool:
        pending = [pool.submit(abs, n) for n in range(2)]
        assert [future.result() for future in futures.as_completed(pending)] == [0, 1]


def wait_for_first_bug():
    with ThreadPoolExecutor(2) as pool:
        pending = [pool.submit(abs, n) for n in range(2)]
        done, _ = futures.wait(pending, return_when=futures.FIRST_COMPLETED)
        assert pending[0] in done


def wait_for_all_ok():
    with ThreadPoolExecutor(1) as pool:
        assert not futures.wait([pool.submit(abs, n) for n in range(2)], timeout=5).not_done


def done_callback_after_result_bug():
    box = Box()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(abs, 1)
        future.add_done_callback(lambda _: box.add())
        future.result()
        assert box.value == 1


def exception_in_done_callback_bug():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(abs, 1).add_done_callback(lambda _: 1 / 0)


def future_cancel_bug():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(abs, 1).cancel()


def future_set_twice_bug():
    future = futures.Future()

    def settle():
        if not future.done():
            future.set_result(1)

    together(settle, settle)


def pool_waits_for_itself_bug():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: pool.submit(abs, 1).result()).result()


def submit_during_shutdown_bug():
    pool = ThreadPoolExecutor(1)
    together(lambda: pool.submit(abs, 1), pool.shutdown)


def pool_never_shut_down_ok():
    assert ThreadPoolExecutor(2).submit(abs, -1).result() == 1


def pool_error_is_handled_ok():
    with ThreadPoolExecutor(1) as pool:
        assert isinstance(pool.submit(lambda: 1 / 0).exception(), ZeroDivisionError)


def queue_emptied_behind_its_back_bug():
    jobs = queue.Queue(1)
    jobs.put(0)

    def clear():
        with jobs.mutex:
            jobs.queue.clear()

    together(clear, lambda: jobs.put(1))


def queue_subclass_ok():
    class Unique(queue.Queue):
        def _init(self, maxsize):
            self.queue = set()

        def _put(self, item):
            self.queue.add(item)

        def _get(self):
            return self.queue.pop()

    jobs = Unique()
    together(jobs.get, lambda: jobs.put(1))


def longest_waiting_getter_is_woken_ok():
    jobs = queue.Queue()
    first = started(jobs.get)
    time.sleep(2)
    started(jobs.get, daemon=True)
    time.sleep(2)
    jobs.put(1)
    first.join()


def job_blocks_the_exit_bug():
    ThreadPoolExecutor(1).submit(threading.Event().wait)


def iteration_until_sentinel_ok():
    jobs = queue.SimpleQueue()
    together(lambda: list(iter(jobs.get, None)), lambda: jobs.put(None))


def pool_dropped_while_it_works_ok():
    done = []
    pool = ThreadPoolExecutor(1)
    pool.submit(done.append, 1)
    pool.submit(done.append, 2).cancel()
    assert done != [2]


def workers_of_a_dropped_pool_end_quiet():
    pool = ThreadPoolExecutor(1)
    worker = pool.submit(threading.current_thread).result()
    del pool
    worker.join()


def finaliser_of_a_dropped_pool_runs_ok():
    log = []

    class Pool(ThreadPoolExecutor):
        def __del__(self):
            log.append("gone")

    with Pool(1) as pool:
        pool.submit(int)
    del pool
    assert log == ["gone"]


def as_completed_with_no_time_to_wait_ok():
    with contextlib.suppress(TimeoutError):
        next(futures.as_completed([futures.Future()], timeout=0))
