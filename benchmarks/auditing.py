"""Times `latchwork audit` as a whole process, and the library calls behind it.

    python benchmarks/auditing.py [--histories DIR] [--events N ...] [--run DIR]

DIR for --histories holds Porcupine's test data, in jepsen/ and kv/.
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

import latchwork_audit

ROOT = Path(__file__).resolve().parent.parent


def conversation(name: str, turns: int, rng: random.Random) -> Iterator[dict[str, Any]]:
    """A correct session's log, in which one turn in ten has a cancel racing a completion."""
    history: list[list[str]] = []
    for turn in range(turns):
        request, question, answer = f"r{turn}", f"question {turn} of {name}", ""
        yield {"object": name, "op": "begin", "args": [request, question], "result": "STARTED"}
        for word in range(rng.randint(4, 12)):
            answer += f"word{word} "
            yield {"object": name, "op": "preview", "args": [request, answer], "result": "ACCEPTED"}
        complete = {"object": name, "op": "complete", "args": [request, answer]}
        if rng.random() < 0.1:
            yield {"call": name, **complete}
            yield {"object": name, "op": "cancel"}
            yield {"return": name, "result": "STALE"}
        else:
            yield {**complete, "result": "COMMITTED"}
            history = [*history, [question, answer]][-8:]
        if turn % 5 == 4:
            shown = {"preview": "", "loading": False, "history": history}
            yield {"object": name, "op": "snapshot", "result": shown}


def write_chat_log(path: Path, events: int, live: int = 1000) -> None:
    """Conversations come and go, with `live` of them under way at any time."""
    rng = random.Random(0)
    new = (conversation(f"c{n}", rng.randint(1, 20), rng) for n in itertools.count())
    running = list(itertools.islice(new, live))
    with path.open("wb") as file:
        while events:
            index = rng.randrange(live)
            if line := next(running[index], None):
                file.write(orjson.dumps(line) + b"\n")
                events -= 1
            else:
                running[index] = next(new)


def audit(*arguments: str | Path, repeat: int = 5) -> tuple[float, str]:
    """The best time of a whole process, with its peak memory and exit code."""
    command = [sys.executable, "-m", "latchwork", "audit", *map(str, arguments)]
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        process.returncode = os.waitstatus_to_exitcode(status)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return min(times), f"{megabytes:.0f} MB, exit {process.returncode}"


def parse_only(path: Path) -> float:
    start = time.perf_counter()
    with path.open("rb") as file:
        for line in file:
            orjson.loads(line)
    return time.perf_counter() - start


def row(name: str, seconds: float, note: str = "") -> None:
    print(f"{name:<34}{seconds:>9.3f} s  {note}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=Path)
    parser.add_argument("--events", type=int, nargs="*", default=[1000, 1_000_000])
    parser.add_argument("--run", type=Path, default=ROOT / "evidence" / "reference")
    options = parser.parse_args()
    if options.run.is_dir():
        row("a run's evidence", *audit(options.run, "--archived"))
    for folder, model in [("jepsen", "cas-register"), ("kv", "kv")] if options.histories else []:
        files = sorted((options.histories / folder).iterdir())
        row(f"{len(files)} {model} histories", *audit(*files, "--model", model))
    with tempfile.TemporaryDirectory() as scratch:
        for events in options.events:
            log = Path(scratch, "chat.jsonl")
            write_chat_log(log, events)
            repeat = 3 if events <= 1_000_000 else 1
            parsing = min(parse_only(log) for _ in range(repeat))
            seconds, note = audit(log, "--model", "latest-wins", repeat=repeat)
            row(f"{events:,} chat events", seconds, f"{note}, {seconds / parsing:.1f} x orjson")
        with latchwork_audit.Recorder(Path(scratch, "recorded.jsonl")) as recorder:
            store = recorder.wrap({"key": "value"})
            start = time.perf_counter()
            for _ in range(100_000):
                store.get("key")
            row("recording 100,000 calls", time.perf_counter() - start)
    if options.run.is_dir():  # last: a child's peak memory starts from this process's
        cases = orjson.loads((options.run / "results.json").read_bytes())["cases"]
        latchwork_audit.judge_case(cases[0])
        start = time.perf_counter()
        for case in cases:
            latchwork_audit.judge_case(case)
        row(f"judge_case on its {len(cases)} cases", time.perf_counter() - start)


if __name__ == "__main__":
    main()
