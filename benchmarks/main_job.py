"""Times the main job as whole processes, and checks that it always writes the same bytes.

Run it with: python benchmarks/main_job.py
"""

import hashlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

SIZES = {"default": [], "--generate 2000": ["--generate", "2000"]}
REPEATS = 3
IDENTICAL_RUNS = 20


def seconds(*words: str, hash_seed: int = 0) -> float:
    environment = {**os.environ, "PYTHONHASHSEED": str(hash_seed)}
    command = [sys.executable, "-m", "latchwork", *words]
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


@contextmanager
def busy_cpus() -> Iterator[None]:
    spin = [sys.executable, "-c", "while True: pass"]
    spinners = [subprocess.Popen(spin) for _ in range(os.cpu_count() or 1)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def distinct_results(scratch: Path) -> int:
    """Each run has another hash seed, and every second one competes for the CPUs."""
    digests = set()
    for number in range(IDENTICAL_RUNS):
        out = scratch / f"same-{number}"
        with busy_cpus() if number % 2 else nullcontext():
            seconds("run", "--out", str(out), hash_seed=number)
        digests.add(hashlib.sha256((out / "results.json").read_bytes()).hexdigest())
    return len(digests)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{f'median of {REPEATS}':<18}{'run':>9}{'audit':>9}")
        for size, (name, options) in enumerate(SIZES.items()):
            folders = [f"{scratch}/{size}-{repeat}" for repeat in range(REPEATS)]
            run = statistics.median(seconds("run", "--out", out, *options) for out in folders)
            audit = statistics.median(seconds("audit", out) for out in folders)
            print(f"{name:<18}{run:>7.2f} s{audit:>7.2f} s", flush=True)
        print(f"distinct results.json in {IDENTICAL_RUNS} runs: {distinct_results(Path(scratch))}")


if __name__ == "__main__":
    main()
