"""Takes one measurement inside a tool's environment, and prints it as a line of JSON.

It imports only the standard library and the tool under measurement. `measuring.measure` calls it.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

from benchmarks.programs.classics import scenario

# A search takes a program, a limit in seconds and its tool's options. It returns a verdict and
# the number of schedules run.
Outcome = tuple[str, int]
UNLIMITED = 10**9


def as_function(program: Any) -> Any:
    return program if callable(program) else scenario(*program)  # type: ignore[no-untyped-call]


def plain(program: Any, limit: float) -> Outcome:
    if (coroutine := as_function(program)()) is not None:
        import asyncio

        asyncio.run(coroutine)
    return "sampled", 1


def latchwork(program: Any, limit: float | None, **options: Any) -> Outcome:
    from latchwork import explore

    result = explore(as_function(program), budget=limit, check=False, **options)
    return result.verdict, result.schedules


def frontrun(program: Any, limit: float) -> Outcome:
    from frontrun import explore  # type: ignore[import-not-found]

    setup, workers = program
    start = time.monotonic()
    result = explore(
        setup=setup,
        workers=workers,
        invariant=lambda state: True,
        preemption_bound=None,
        detect_io=False,
        total_timeout=limit,
    )
    if result.property_holds is False:
        return "failed", result.num_explored
    # For threads, its result does not say whether the search ended or ran out of time.
    ended = result.property_holds and time.monotonic() - start < limit
    return "proved" if ended else "sampled", result.num_explored


def interleave_test(program: Any, limit: float, strategy: str) -> Outcome:
    import interleave_test as tool  # type: ignore[import-not-found]

    setup, workers = program

    def model() -> None:
        state = setup()
        for task in [tool.spawn(work, state, name="worker") for work in workers]:
            task.join()

    # It has no time limit, so `measure` repeats a search of the default length.
    return "sampled", tool.explore(model, strategy=strategy).schedules_run


def detangle(program: Any, limit: float, **options: Any) -> Outcome:
    from detangle import explore  # type: ignore[import-not-found]

    stats = explore(program, runs=UNLIMITED, max_duration=limit, seed=0, database=False, **options)
    return "sampled", stats.runs


SEARCHES: dict[str, Callable[..., Outcome]] = {
    "plain": plain,
    "latchwork": latchwork,
    "frontrun": frontrun,
    "interleave-test": interleave_test,
    "detangle": detangle,
}


def own_peak_megabytes() -> float | None:
    """Linux's `ru_maxrss` starts from the parent's size, which could hide a small growth."""
    if sys.platform != "linux":
        return None
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 2**10


def measure(
    search_name: str,
    module: str,
    name: str,
    arguments: list[Any] | None,
    limit: float | None,
    warm_up: float,
    repeat_for: float,
    options: dict[str, Any],
) -> dict[str, Any]:
    program = getattr(importlib.import_module(f"benchmarks.programs.{module}"), name)
    if arguments is not None:
        program = program(*arguments)
    search = SEARCHES[search_name]
    threads = len(sys._current_frames())
    if warm_up:
        search(program, warm_up, **options)
    searches: list[Outcome] = []
    start, cpu_start = time.perf_counter(), time.process_time()
    while not searches or time.perf_counter() - start < repeat_for:
        searches.append(search(program, limit, **options))
    return {
        "wall": (time.perf_counter() - start) / len(searches),
        "cpu": (time.process_time() - cpu_start) / len(searches),
        "verdict": searches[-1][0],
        "schedules": round(sum(count for _, count in searches) / len(searches)),
        "megabytes": own_peak_megabytes(),
        "threads_left": len(sys._current_frames()) - threads,
    }


if __name__ == "__main__":
    print("\n" + json.dumps(measure(**json.loads(sys.argv[1]))))
