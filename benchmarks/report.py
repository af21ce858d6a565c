"""`latchwork report` as a whole process, on a usual run and on long traces."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks import processes
from benchmarks.processes import LATCHWORK
from benchmarks.settings import REFERENCE_RUN, Settings
from benchmarks.tables import Findings, Table, duration, number
from latchwork.evidence import Case, write_run

LIMITS = {"history_limit": None, "id_window": None}
MODEL = {"name": "latest-wins", "strict": False, "results": False, **LIMITS}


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
    names: dict[str, Any] = {"scenario": "long", "subject": "Session", "kind": "scripted"}
    return write_run(out, [Case(**names, verdict="fail", model=MODEL, events=events)]).folder


def timed(settings: Settings, *words: object) -> str:
    command = [*LATCHWORK, *words, "--archived"]
    runs = (processes.run(*command, exits=(0, 1)) for _ in range(settings.repeats))
    return duration(processes.median(runs).seconds)


def run(settings: Settings) -> Findings:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folders = {"the reference run": REFERENCE_RUN}
        for length in settings.pick([10_000, 20_000], quick=[1000]):
            folders[f"{length:,} events"] = long_run(Path(scratch, str(length)), length)
        for name, folder in folders.items():
            page = Path(scratch, f"{name}.html")
            times = (
                timed(settings, "audit", folder),
                timed(settings, "report", folder, "--out", page),
            )
            rows.append([name, *times, f"{number(page.stat().st_size / 2**20)} MB"])
    yield Table("The report", ["Input", "Audit", "Report", "Page"], rows)
