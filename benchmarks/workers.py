"""Times long proofs, and the main job, with one worker and with two. It needs two idle CPUs.

Run it with: python benchmarks/workers.py
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial

import latchwork


def together(jobs: list[Callable[[], None]]) -> None:
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def locked_counter(threads: int, rounds: int) -> None:
    lock, total = threading.Lock(), [0]

    def add() -> None:
        for _ in range(rounds):
            with lock:
                total[0] += 1

    together([add] * threads)


def last_zero(size: int) -> None:
    """From Abdulla and others, "Optimal Dynamic Partial Order Reduction" (POPL, 2014)."""
    cells = [0] * (size + 1)

    def find() -> None:
        at = size
        while cells[at]:
            at -= 1

    def bump(at: int) -> None:
        cells[at] = cells[at - 1] + 1

    together([find, *(partial(bump, at) for at in range(1, size + 1))])


def prove(program: Callable[[], None], workers: int) -> str:
    return str(latchwork.explore(program, budget=None, workers=workers))


def run(workers: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        words = ["run", "--out", f"{scratch}/run", "--workers", str(workers)]
        subprocess.run([sys.executable, "-m", "latchwork", *words], check=True, capture_output=True)
    return "sound"


JOBS: dict[str, Callable[[int], str]] = {
    "locked_counter(3, 2)": partial(prove, partial(locked_counter, 3, 2)),
    "locked_counter(3, 4)": partial(prove, partial(locked_counter, 3, 4)),
    "last_zero(12)": partial(prove, partial(last_zero, 12)),
    "latchwork run": run,
}


def main() -> None:
    prove(partial(locked_counter, 2, 1), 2)  # so that no row pays for imports
    print(f"{'':<22}{'workers':>8}{'wall':>10}{'CPU':>10}{'speed-up':>10}  result")
    for name, job in JOBS.items():
        walls = []
        for workers in (1, 2):
            started, used = time.perf_counter(), sum(os.times()[:4])
            result = job(workers)
            walls.append(time.perf_counter() - started)
            cpu = sum(os.times()[:4]) - used
            figures = f"{walls[-1]:>8.2f} s{cpu:>8.2f} s{walls[0] / walls[-1]:>10.2f}"
            print(f"{name:<22}{workers:>8}{figures}  {result}", flush=True)


if __name__ == "__main__":
    main()
