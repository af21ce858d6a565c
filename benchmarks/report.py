"""Times `latchwork report` as a whole process, on a usual run and on long traces.

Run it with: python benchmarks/report.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from latchwork.evidence import Case, write_run

REFERENCE = Path(__file__).resolve().parents[1] / "evidence" / "reference"
LIMITS = {"history_limit": None, "id_window": None}
MODEL = {"name": "latest-wins", "strict": False, "results": False, **LIMITS}
REPEATS = 3


def long_run(out: Path, length: int) -> Path:
    """Requests of a hundred calls each. Each but the first is hit by one stale preview."""
    events = []
    for index in range(length):
        turn, step = divmod(index, 100)
        owner = turn - 1 if turn and step == 50 else turn
        request, text, at = f"R{owner}", f"text {index}", 4 * index
        call = {"thread": f"worker-{owner % 4}", "op": "preview", "args": {"text": text}}
        if step == 0:
            call = {"thread": "main", "op": "begin", "args": {"id": request, "question": text}}
        events.append(
            {"n": index + 1, "request": request, "result": None if step else "STARTED", **call}
            | {"call": at + 1, "return": at + 2, "seen": [at + 3, at + 4]}
            | {"state": {"preview": text, "loading": True, "history": []}}
        )
    names = {"scenario": "long", "subject": "Session", "kind": "scripted"}
    return write_run(out, [Case(**names, verdict="fail", model=MODEL, events=events)]).folder


def seconds(*words: object) -> float:
    command = [sys.executable, "-m", "latchwork", *map(str, words), "--archived"]
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if done.stderr:
            raise SystemExit(done.stderr)
    return statistics.median(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "page.html")
        runs = {"the reference run": REFERENCE}
        runs |= {f"{n:,} events": long_run(Path(scratch, str(n)), n) for n in (10_000, 20_000)}
        print(f"{f'median of {REPEATS}':<18}{'audit':>9}{'report':>9}{'page':>10}")
        for name, run in runs.items():
            audit, report = seconds("audit", run), seconds("report", run, "--out", page)
            size = page.stat().st_size / 1e6
            print(f"{name:<18}{audit:>7.2f} s{report:>7.2f} s{size:>7.1f} MB", flush=True)


if __name__ == "__main__":
    main()
