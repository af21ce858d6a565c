"""Deterministic concurrency testing for threads and asyncio."""

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from latchwork.cancellation import cancel_anywhere as cancel_anywhere
    from latchwork.cancellation import sweep_cancellation as sweep_cancellation
    from latchwork.drawing import Schedule as Schedule
    from latchwork.drawing import schedules as schedules
    from latchwork.errors import ReplayError as ReplayError
    from latchwork.errors import ScriptError as ScriptError
    from latchwork.errors import Violation as Violation
    from latchwork.errors import WorkerError as WorkerError
    from latchwork.explorer import explore as explore
    from latchwork.explorer import replay as replay
    from latchwork.explorer import run_script as run_script
    from latchwork.linearizability.search import check_linearizable as check_linearizable
    from latchwork.primitives.boundaries import boundary as boundary
    from latchwork.result import Failure as Failure
    from latchwork.result import Result as Result
    from latchwork.scheduler.strand import unobserved as unobserved
    from latchwork.scripts.latches import after as after
    from latchwork.scripts.latches import async_latch as async_latch
    from latchwork.scripts.latches import before as before
    from latchwork.scripts.latches import latch as latch
    from latchwork.scripts.script import Script as Script

# Each name is loaded on first use, so that `latchwork audit` never waits for the scheduler.
_HOMES = {
    name: module
    for module, names in {
        "cancellation": "cancel_anywhere sweep_cancellation",
        "drawing": "Schedule schedules",
        "errors": "ReplayError ScriptError Violation WorkerError",
        "explorer": "explore replay run_script",
        "linearizability.search": "check_linearizable",
        "primitives.boundaries": "boundary",
        "result": "Failure Result",
        "scheduler.strand": "unobserved",
        "scripts.latches": "after async_latch before latch",
        "scripts.script": "Script",
    }.items()
    for name in names.split()
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'latchwork' has no attribute {name!r}")
        value = globals()[name] = getattr(
            importlib.import_module(f"latchwork.{_HOMES[name]}"), name
        )
        return value
