"""Event loops beside threads, beside each other and under anyio."""

import asyncio
import contextlib
import contextvars
import queue
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import anyio

from .common import Box, reader_goes_second, sees_half, started, together
from .event_loops import add_under, after, slow_add


async def thread_lock_held_across_await_bug():
    box = Box()

    async def add():
        with box.lock:
            await slow_add(box)

    await asyncio.gather(after(0.1, add()), add())


async def blocking_sleep_in_loop_ok():
    task = asyncio.create_task(asyncio.sleep(1))
    time.sleep(2)
    await task


async def event_set_from_thread_bug():
    done = asyncio.Event()
    threading.Thread(target=done.set).start()
    await done.wait()


async def queue_fed_from_thread_bug():
    jobs = asyncio.Queue()
    threading.Thread(target=jobs.put_nowait, args=(1,)).start()
    await jobs.get()


async def future_read_from_thread_bug():
    future, seen = asyncio.get_running_loop().create_future(), []
    thread = threading.Thread(target=lambda: seen.append(future.done()))
    thread.start()
    future.set_result(1)
    thread.join()
    assert seen == [True]


async def queue_fed_safely_ok():
    loop, jobs = asyncio.get_running_loop(), asyncio.Queue()

    def produce():
        for job in range(3):
            loop.call_soon_threadsafe(jobs.put_nowait, job)

    feeding = loop.run_in_executor(None, produce)
    assert [await jobs.get() for _ in range(3)] == [0, 1, 2]
    await feeding


async def offload_times_out_bug():
    await asyncio.wait_for(asyncio.to_thread(abs, 1), 0.1)


async def offload_never_returns_bug():
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(asyncio.to_thread(queue.Queue().get), 1)


async def wrap_future_ok():
    with ThreadPoolExecutor(1) as pool:
        assert await asyncio.wrap_future(pool.submit(abs, -1)) == 1


async def thread_calls_back_into_loop_ok():
    loop, box = asyncio.get_running_loop(), Box()
    await asyncio.to_thread(lambda: asyncio.run_coroutine_threadsafe(slow_add(box), loop).result())
    assert box.value == 1


async def loop_waits_for_itself_bug():
    asyncio.run_coroutine_threadsafe(asyncio.sleep(0), asyncio.get_running_loop()).result()


async def loop_closed_under_thread_bug():
    loop = asyncio.get_running_loop()
    threading.Thread(target=loop.call_soon_threadsafe, args=(int,)).start()
    await asyncio.sleep(0.01)


def two_loops_bug():
    box = Box()
    together(lambda: asyncio.run(slow_add(box)), lambda: asyncio.run(after(0.1, slow_add(box))))
    assert box.value == 2


def two_loops_ok():
    together(lambda: asyncio.run(slow_add(Box())), lambda: asyncio.run(slow_add(Box())))


def runner_used_twice_ok():
    box = Box()
    with asyncio.Runner(debug=True) as runner:
        runner.run(slow_add(box))
        runner.run(slow_add(box))
    assert box.value == 2


def loop_never_closed_ok():
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.run_until_complete(slow_add(Box()))


def daemon_loop_ok():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    asyncio.run_coroutine_threadsafe(slow_add(Box()), loop).result()


def loop_closed_while_running_bug():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever).start()
    loop.call_soon_threadsafe(loop.stop)
    loop.close()


def is_running_checked_too_early_bug():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    time.sleep(0.05)
    if loop.is_running():
        loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


async def anyio_task_group_ok():
    box, lock = Box(), anyio.Lock()
    async with anyio.create_task_group() as group:
        group.start_soon(add_under, lock, box)
        group.start_soon(add_under, lock, box)
    assert box.value == 2


async def anyio_move_on_bug():
    box = Box()
    with anyio.move_on_after(0.1):
        await slow_add(box)
        await slow_add(box)
    assert box.value == 2


async def anyio_threads_bug():
    box = Box()
    async with anyio.create_task_group() as group:
        group.start_soon(anyio.to_thread.run_sync, box.add)
        group.start_soon(anyio.to_thread.run_sync, box.add)
    assert box.value == 2


def anyio_one_thread_ok():
    anyio.run(anyio.to_thread.run_sync, Box().add)


async def offload_error_never_read_bug():
    asyncio.get_running_loop().run_in_executor(None, lambda: 1 / 0)
    await asyncio.sleep(1)


async def task_read_from_thread_bug():
    task, seen = asyncio.create_task(asyncio.sleep(0)), []
    thread = started(lambda: seen.append(task.done()))
    await task
    thread.join()
    assert seen == [True]


async def task_cancelled_from_thread_bug():
    task = asyncio.create_task(asyncio.Event().wait())
    await asyncio.sleep(0)
    started(task.cancel)
    await asyncio.wait([task])


def closed_between_check_and_call_bug():
    loop = asyncio.new_event_loop()
    together(lambda: loop.is_closed() or loop.call_soon_threadsafe(int), loop.close)


def one_loop_shared_under_lock_ok():
    loop, lock = asyncio.new_event_loop(), threading.Lock()

    def call():
        with lock:
            loop.run_until_complete(asyncio.sleep(0.01))

    together(call, call)


def _must_wake_the_loop(call):
    """`call` is not thread-safe, so a loop that is already asleep never hears of it."""
    loop = asyncio.new_event_loop()
    future = loop.create_future()
    thread = started(lambda: loop.run_until_complete(future), daemon=True)
    call(loop, future)
    thread.join(5)
    assert not thread.is_alive()


def unsafe_call_soon_bug():
    _must_wake_the_loop(lambda loop, future: loop.call_soon(future.set_result, 1))


def unsafe_call_later_bug():
    _must_wake_the_loop(lambda loop, future: loop.call_later(1, future.set_result, 1))


def unsafe_set_result_bug():
    _must_wake_the_loop(lambda loop, future: future.set_result(1))


def unsafe_cancel_bug():
    async def wait(future):
        with contextlib.suppress(asyncio.CancelledError):
            await future

    loop = asyncio.new_event_loop()
    future = loop.create_future()
    thread = started(lambda: loop.run_until_complete(wait(future)), daemon=True)
    future.cancel()
    thread.join(5)
    assert not thread.is_alive()


def unsafe_stop_bug():
    loop = asyncio.new_event_loop()
    thread = started(loop.run_forever, daemon=True)
    loop.stop()
    thread.join(5)
    assert not thread.is_alive()


def safe_call_soon_ok():
    _must_wake_the_loop(lambda loop, future: loop.call_soon_threadsafe(future.set_result, 1))


async def handle_cancelled_by_a_thread_bug():
    ran = []
    thread = started(asyncio.get_running_loop().call_soon(ran.append, 1).cancel)
    await asyncio.sleep(0)
    thread.join()
    assert ran


def tasks_listed_by_another_thread_bug():
    loop = asyncio.new_event_loop()
    started(loop.run_forever, daemon=True)
    result = asyncio.run_coroutine_threadsafe(asyncio.sleep(1), loop)
    count = len(asyncio.all_tasks(loop))
    result.result()
    assert count == 0


VARIABLE = contextvars.ContextVar("variable", default=0)


def context_entered_by_two_threads_bug():
    context = contextvars.copy_context()
    together(lambda: context.run(VARIABLE.get), lambda: context.run(VARIABLE.get))


def context_read_by_another_thread_bug():
    context = contextvars.copy_context()
    reader_goes_second(lambda: context.run(VARIABLE.set, 1), lambda: context.get(VARIABLE))


def context_for_each_thread_ok():
    together(*[lambda: contextvars.copy_context().run(VARIABLE.set, 1)] * 2)


async def result_of_a_thread_is_freed_ok():
    reference = weakref.ref(await asyncio.to_thread(Box))
    await asyncio.sleep(1)
    assert reference() is None


def context_changed_and_put_back_bug():
    def change():
        VARIABLE.reset(VARIABLE.set(1))

    context = contextvars.copy_context()
    sees_half(lambda: context.run(change), lambda: VARIABLE in context, [False])


def context_of_a_callback_entered_by_a_thread_bug():
    loop, context = asyncio.new_event_loop(), contextvars.copy_context()
    loop.call_soon(loop.stop, context=context)
    together(loop.run_forever, lambda: context.run(int))


def timer_fires_before_it_is_cancelled_bug():
    loop, fired = asyncio.new_event_loop(), []
    timer = loop.call_later(0.1, fired.append, 1)
    started(loop.run_forever, daemon=True)
    timer.cancel()
    assert not fired


def handler_set_after_the_loop_started_bug():
    loop = asyncio.new_event_loop()
    loop.call_soon(lambda: 1 / 0)
    started(loop.run_forever, daemon=True)
    loop.set_exception_handler(lambda loop, context: None)


def two_threads_schedule_on_a_loop_that_never_runs_ok():
    loop = asyncio.new_event_loop()
    together(lambda: loop.call_soon(int), lambda: loop.call_soon(int))
