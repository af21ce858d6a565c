"""asyncio's features on one loop."""

import asyncio
import contextlib
import contextvars
import weakref

from .common import Box


async def slow_add(box):
    seen = box.value
    await asyncio.sleep(0.01)
    box.value = seen + 1


async def after(delay, job):
    await asyncio.sleep(delay)
    return await job


async def fail():
    raise ValueError


async def staggered_update_bug():
    box = Box()
    await asyncio.gather(after(0.1, slow_add(box)), slow_add(box))
    assert box.value == 2


async def widely_staggered_update_ok():
    box = Box()
    await asyncio.gather(slow_add(box), after(2, slow_add(box)))
    assert box.value == 2


LOCK = asyncio.Lock()
JOBS = asyncio.Queue()
READY = asyncio.Event()


async def add_under(guard, box):
    async with guard:
        await slow_add(box)


async def module_lock_ok():
    box = Box()
    await asyncio.gather(add_under(LOCK, box), add_under(LOCK, box))
    assert box.value == 2


async def module_queue_and_event_ok():
    assert JOBS.empty() and not READY.is_set()

    async def produce():
        await asyncio.sleep(0.01)
        READY.set()
        await JOBS.put(1)
        await JOBS.put(2)

    await asyncio.gather(JOBS.get(), READY.wait(), produce())


async def stream_of_twenty_chunks_ok():
    for _ in range(20):
        await asyncio.sleep(0.01)


async def lock_order_bug():
    left, right = asyncio.Lock(), asyncio.Lock()

    async def take(first, second):
        async with first:
            await add_under(second, Box())

    async def slowly(first, second):
        async with first:
            await after(0.01, add_under(second, Box()))

    await asyncio.gather(after(0.1, take(right, left)), slowly(left, right))


async def barrier_ok():
    barrier = asyncio.Barrier(2)
    await asyncio.gather(barrier.wait(), after(0.01, barrier.wait()))


async def condition_ok():
    changed, box = asyncio.Condition(), Box()

    async def wait():
        async with changed:
            await changed.wait_for(lambda: box.value)

    async def add():
        async with changed:
            await slow_add(box)
            changed.notify_all()

    await asyncio.gather(wait(), wait(), add())


async def unobserved_task_bug():
    asyncio.create_task(fail())  # noqa: RUF006
    await asyncio.sleep(0.01)


KEPT = []


async def unobserved_task_kept_alive_bug():
    KEPT.append(asyncio.create_task(fail()))
    await asyncio.sleep(0.01)


async def observed_late_ok():
    task = asyncio.create_task(fail())
    await asyncio.sleep(0.01)
    with contextlib.suppress(ValueError):
        await task


async def two_failures_in_gather_ok():
    with contextlib.suppress(ValueError):
        await asyncio.gather(fail(), fail())


async def exception_in_callback_bug():
    asyncio.get_running_loop().call_soon(lambda: 1 / 0)
    await asyncio.sleep(0)


async def result_set_after_timeout_bug():
    loop = asyncio.get_running_loop()
    future = loop.create_future()
    waiter = asyncio.create_task(asyncio.wait_for(future, 0.1))
    await asyncio.sleep(0)
    await asyncio.sleep(0.01)
    future.set_result(1)
    await waiter


async def task_group_cancels_siblings_ok():
    try:
        async with asyncio.TaskGroup() as group:
            sibling = group.create_task(asyncio.sleep(10))
            group.create_task(after(0.01, fail()))
    except* ValueError:
        pass
    assert sibling.cancelled()


async def shield_ok():
    box = Box()
    task = asyncio.create_task(slow_add(box))
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(asyncio.shield(task), 0.005)
    await task
    assert box.value == 1


async def wait_first_completed_bug():
    tasks = [asyncio.create_task(asyncio.sleep(delay)) for delay in (0.01, 0.1)]
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    assert len(done) == 1


async def as_completed_order_bug():
    jobs = [asyncio.create_task(asyncio.sleep(*job)) for job in [(0.1, "slow"), (0.01, "fast")]]
    assert [await job for job in asyncio.as_completed(jobs)] == ["fast", "slow"]


async def cancel_all_tasks_ok():
    for _ in range(3):
        KEPT.append(asyncio.create_task(asyncio.sleep(10)))
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


async def background_task_left_running_ok():
    async def beat():
        while True:
            await asyncio.sleep(1)

    KEPT.append(asyncio.create_task(beat()))
    await asyncio.sleep(2.5)


async def hang_beside_heartbeat_bug():
    async def beat():
        while True:
            await asyncio.sleep(1)

    KEPT.append(asyncio.create_task(beat()))
    await asyncio.Event().wait()


async def swallowed_cancellation_bug():
    async def stubborn():
        while True:
            with contextlib.suppress(BaseException):
                await asyncio.Event().wait()

    task = asyncio.create_task(stubborn())
    await asyncio.sleep(0)
    task.cancel()
    await task


async def chunks(box):
    try:
        for chunk in range(3):
            yield await asyncio.sleep(0.01, chunk)
    finally:
        await slow_add(box)


async def abandoned_generator_closes_late_bug():
    box = Box()
    async for _ in chunks(box):
        break
    await asyncio.sleep(0.05)
    assert box.value == 1


async def generator_closed_in_place_ok():
    box = Box()
    async with contextlib.aclosing(chunks(box)) as stream:
        async for _ in stream:
            break
    assert box.value == 1


async def abandoned_generator_is_finalised_ok():
    box = Box()
    async for _ in chunks(box):
        break
    await asyncio.sleep(5)
    assert box.value == 1


USER = contextvars.ContextVar("user", default=None)


async def context_reaches_thread_ok():
    assert USER.get() is None
    USER.set("me")
    assert await asyncio.to_thread(USER.get) == "me"


async def poll_with_sleep_zero_quiet():
    box = Box()
    task = asyncio.create_task(slow_add(box))
    while not box.value:
        await asyncio.sleep(0)
    await task


async def poll_beside_long_sleep_quiet():
    task = asyncio.create_task(asyncio.sleep(3))
    while not task.done():
        await asyncio.sleep(0)


async def poll_until_timeout_quiet():
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(30):
            while True:
                await asyncio.sleep(0.1)


async def task_polls_for_ever_bug():
    box = Box()
    while not box.value:
        await asyncio.sleep(0.1)


async def spin_starves_the_loop_bug():
    box = Box()
    KEPT.append(asyncio.create_task(slow_add(box)))
    while not box.value:
        pass


async def long_loop_that_yields_ok():
    box = Box()
    while box.value < 2000:
        box.add()
        await asyncio.sleep(0)


async def poll_while_another_task_counts_ok():
    async def count():
        for _ in range(300):
            await asyncio.sleep(0)

    task = asyncio.create_task(count())
    while not task.done():
        await asyncio.sleep(0)


async def drain_of_equal_items_ok():
    jobs = asyncio.Queue()
    for _ in range(200):
        jobs.put_nowait(0)
    while not jobs.empty():
        await jobs.get()


async def equal_timers_keep_their_order_ok():
    order = []

    async def arrive(number):
        await asyncio.sleep(0.01)
        order.append(number)

    await asyncio.gather(*map(arrive, range(3)))
    assert order == [0, 1, 2]


async def error_while_shutting_down_bug():
    async def serve():
        try:
            await asyncio.sleep(10)
        finally:
            await fail()

    KEPT.append(asyncio.create_task(serve()))
    await asyncio.sleep(0)


async def wait_leaves_error_unread_bug():
    await asyncio.wait([asyncio.create_task(fail())])


async def poll_for_distant_timer_ok():
    box = Box()
    asyncio.get_running_loop().call_later(61, box.add)
    while not box.value:
        await asyncio.sleep(2)


async def timeout_loses_an_item_bug():
    jobs, taken = asyncio.Queue(), []

    async def take():
        job = await jobs.get()
        await asyncio.sleep(0)
        taken.append(job)

    asyncio.get_running_loop().call_later(0.01, jobs.put_nowait, 1)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(take(), 0.2)
    assert taken or jobs.qsize()


OLD_CONTEXT = contextvars.Context()
COUNT = contextvars.ContextVar("count", default=0)


async def context_older_than_the_search_quiet():
    async def count():
        COUNT.set(COUNT.get() + 1)
        await asyncio.sleep(0.01)
        assert COUNT.get() == 1

    await asyncio.gather(asyncio.create_task(count(), context=OLD_CONTEXT), asyncio.sleep(0.01))


async def forgotten_gather_bug():
    asyncio.gather(asyncio.gather(fail(), asyncio.sleep(0)))
    await asyncio.sleep(1)


async def forgotten_shield_bug():
    asyncio.shield(fail())
    await asyncio.sleep(1)


async def gather_whose_error_is_caught_ok():
    with contextlib.suppress(ValueError):
        await asyncio.shield(asyncio.gather(fail(), fail()))
    await asyncio.sleep(1)


async def _fail_unawaited():
    asyncio.create_task(fail())  # noqa: RUF006
    await asyncio.sleep(1)


async def handler_hears_of_a_failed_task_ok():
    heard = []
    asyncio.get_running_loop().set_exception_handler(lambda loop, context: heard.append(1))
    await _fail_unawaited()
    assert heard


async def handler_that_passes_it_on_bug():
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(lambda loop, context: loop.default_exception_handler(context))
    await _fail_unawaited()


async def handler_set_too_late_bug():
    await _fail_unawaited()
    asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)


class OwnTask(asyncio.Task):
    pass


async def task_from_a_factory_is_listed_ok():
    loop = asyncio.get_running_loop()
    loop.set_task_factory(lambda loop, coro, **options: OwnTask(coro, loop=loop, **options))
    task = asyncio.create_task(asyncio.sleep(1))
    for _ in range(2):
        assert task in asyncio.all_tasks()
        await asyncio.sleep(0)


async def task_of_a_subclass_fails_bug():
    asyncio.get_running_loop().tasks = [OwnTask(fail())]
    await asyncio.sleep(1)


if hasattr(asyncio, "eager_task_factory"):

    async def eager_task_is_listed_and_freed_ok():
        async def work():
            assert asyncio.current_task() in asyncio.all_tasks()

        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        tasks = weakref.WeakSet([asyncio.create_task(work())])
        await asyncio.sleep(1)
        assert not tasks


async def task_keeps_an_empty_name_ok():
    assert asyncio.Task(asyncio.sleep(0), name="").get_name() == ""
