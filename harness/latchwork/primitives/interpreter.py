"""The interpreter's own services: imports, `exec`, identity, garbage and process-wide settings."""

import _random
import atexit
import builtins
import importlib
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from latchwork.instrumentation import discovery, effects
from latchwork.instrumentation.models import models_method, models_native, models_python
from latchwork.instrumentation.ready import rewritten
from latchwork.memory import identity, unseen
from latchwork.memory.sharing import SHARING
from latchwork.scheduler import spinning
from latchwork.scheduler.strand import call_unobserved, current, here

_SEEDS = SHARING.named_site("Random.seed")


@models_python("importlib._bootstrap._find_and_load", "importlib._bootstrap._handle_fromlist")
def _import(original: Any, *args: Any, **kwargs: Any) -> Any:
    me = current()
    if original.__code__.co_name == "_find_and_load":
        if me.recording:
            unseen.read(me, unseen.MODULES, me.heap.name(sys.modules), args[0])
        if args[0] in sys.modules:
            return call_unobserved(original, *args, **kwargs)
    journal = me.heap.journal
    here.strand = None
    try:
        before = journal.state()
        module = original(*args, **kwargs)
        journal.keep_changes_since(before)
        discovery.prepare_unseen()
    finally:
        here.strand = me
    return module


# Caches and reports inside the standard library: they change no result, and cost much to follow.
@models_python(
    "importlib._bootstrap._lock_unlock_module",
    "importlib._bootstrap._calc___package__",
    "re._compile",
    "asyncio.events._init_event_loop_policy",  # its lock would tie a token to the process's past
    "asyncio.base_tasks._task_repr",
    "asyncio.base_futures._future_repr",
    "encodings.search_function",
    "linecache.getline",
    "linecache.getlines",
    "linecache.checkcache",
    "linecache.lazycache",
    "_strptime._strptime",
    "copyreg._slotnames",
    "sysconfig.get_config_vars",
    *(
        f"platform.{name}"
        for name in ("platform", "uname", "processor", "architecture", "libc_ver")
    ),
    "platform._Processor.get",
    "tempfile._RandomNameSequence.__next__",
    "tempfile._gettempdir",
    "subprocess.Popen._wait",  # it polls a real process, so it needs real time
    "subprocess.Popen._communicate",
)
def _as_one_step(original: Any, /, *args: Any, **kwargs: Any) -> Any:
    return call_unobserved(original, *args, **kwargs)


@models_python("warnings._warn_unawaited_coroutine", "_py_warnings._warn_unawaited_coroutine")
def _warn_unawaited(original: Any, coroutine: object) -> None:
    if not current().execution.over:
        call_unobserved(original, coroutine)


def _run_source(run: Callable[..., Any], mode: str) -> Callable[..., Any]:
    def model(source: Any, /, globals: Any = None, locals: Any = None, **options: Any) -> Any:
        caller = sys._getframe(1)
        if not isinstance(source, CodeType):
            if mode == "eval" and isinstance(source, str):
                source = source.lstrip(" \t")
            flags = caller.f_code.co_flags & _FUTURE_ANNOTATIONS
            source = builtins.compile(source, "<string>", mode, flags, dont_inherit=True)
        if globals is None:
            globals = caller.f_globals
            if locals is None:
                # From Python 3.13 a function's locals write through, but `exec` gets a copy.
                is_proxy = type(caller.f_locals).__name__ == "FrameLocalsProxy"
                locals = dict(caller.f_locals) if is_proxy else caller.f_locals
        me = current()
        for namespace in (globals, locals):
            if type(namespace) is dict and namespace is not caller.f_globals:
                me.heap.namespaces.add(me.heap.name(namespace))
        return run(call_unobserved(rewritten, source), globals, locals, **options)

    return model


_FUTURE_ANNOTATIONS = 0x1000000
models_native("builtins.exec")(_run_source(exec, "exec"))
models_native("builtins.eval")(_run_source(eval, "eval"))


@models_native("builtins.id")
def _id(obj: object, /) -> int:
    return identity.address_of(current(), obj)


@models_native("gc.collect")
def _collect(generation: int = 2) -> int:
    me = current()
    spinning.release_probe(me)
    for loop in me.execution.loops:
        loop.task_register.release_finished()
    return me.heap.collect(generation)


@models_method(_random.Random, "seed")
def _seed(generator: Any, seed: Any = None) -> None:
    me = current()
    effects.change(me, _SEEDS, generator)
    if seed is None:
        me.last_name += 1
        seed = me.last_name + me.execution.seed
    _random.Random.seed(generator, seed)


@models_native("atexit.register")
def _at_exit(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """What an undone execution leaves behind must not be cleaned up at the real exit."""
    if not current().heap.undoable:
        atexit.register(function, *args, **kwargs)
    return function


@models_native(
    "asyncio.unix_events._UnixSelectorEventLoop",
    "asyncio.windows_events._WindowsSelectorEventLoop",
    "asyncio.windows_events.ProactorEventLoop",
    "uvloop.Loop",
)
def new_event_loop(selector: object = None) -> Any:
    return asyncio_part("loop").Loop()


def asyncio_part(name: str) -> Any:
    """These modules load asyncio, which programs with threads alone should not wait for."""
    module = f"latchwork.primitives.{name}"
    return sys.modules.get(module) or _import(importlib.import_module, module)
