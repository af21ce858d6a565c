"""The parts of the standard library that run as they are, since the model covers what they do."""

import sys
from collections.abc import Iterator
from types import FunctionType

# These touch only the loop, whose methods are modelled, and objects that they made themselves.
_AS_THEY_ARE = {
    "asyncio.tasks": {
        *("sleep", "__sleep0", "gather", "ensure_future", "_ensure_future", "create_task"),
        *("_set_task_name", "wait_for", "_release_waiter", "_cancel_and_wait", "shield"),
        *("_GatheringFuture", "current_task"),
    },
    "_weakrefset": {"WeakSet.__init__.<locals>._remove"},  # of the registers of tasks and threads
    "asyncio.futures": {"_get_loop", "_set_result_unless_cancelled"},
    "asyncio.base_futures": {"isfuture"},
    "asyncio.coroutines": {"iscoroutine"},
    "asyncio.timeouts": {"Timeout", "timeout", "timeout_at"},
    "asyncio.taskgroups": {"TaskGroup"},
    "asyncio.base_events": {
        "_run_until_complete_cb",
        *(
            f"BaseEventLoop.{name}"
            for name in (
                *("run_forever", "run_until_complete", "_check_running"),
                *("_run_forever_setup", "_run_forever_cleanup", "_set_coroutine_origin_tracking"),
            )
        ),
    },
}
# What those functions and asyncio's C code call with no hook on the way.
_REACHED_UNSEEN = (
    "asyncio.tasks:_wrap_awaitable",
    "asyncio.events:get_event_loop_policy",
    "asyncio.events:_get_event_loop_policy",
    "asyncio.events:BaseDefaultEventLoopPolicy.get_event_loop",
    "asyncio.events:_BaseDefaultEventLoopPolicy.get_event_loop",
    "asyncio.base_events:BaseEventLoop._asyncgen_firstiter_hook",
    "asyncio.base_events:BaseEventLoop._asyncgen_finalizer_hook",
    "asyncio.base_events:BaseEventLoop._run_once",
    "importlib._bootstrap:_find_and_load",
    "importlib._bootstrap:_handle_fromlist",
    "importlib._bootstrap:_lock_unlock_module",
    "importlib._bootstrap:_calc___package__",
    "warnings:_warn_unawaited_coroutine",
    "abc:ABCMeta.__instancecheck__",
    "abc:ABCMeta.__subclasscheck__",
    "copyreg:_slotnames",
    "encodings:search_function",
)
# asyncio's classes whose methods can do without hooks: see `plain_copy.py`.
PRIMITIVE_NAMES = {
    *(f"asyncio.locks.{name}" for name in ("Lock", "Event", "Semaphore", "BoundedSemaphore")),
    *(f"asyncio.queues.{name}" for name in ("Queue", "LifoQueue", "PriorityQueue")),
}
PRIMITIVES: set[type] = set()  # those of them that have been met


def runs_as_it_is(module: str, qualified_name: str) -> bool:
    names = _AS_THEY_ARE.get(module)
    return names is not None and (
        qualified_name in names or qualified_name.partition(".")[0] in names
    )


def reached_unseen() -> Iterator[FunctionType]:
    for entry in _REACHED_UNSEEN:
        module, _, path = entry.partition(":")
        found: object = sys.modules.get(module)
        for name in path.split("."):
            found = getattr(found, "__dict__", {}).get(name)
        if isinstance(found, FunctionType):
            yield found
