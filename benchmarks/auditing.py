"""`latchwork audit` on logs, as a whole process, and the library calls behind it."""

import itertools
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

import latchwork_audit
from benchmarks import processes
from benchmarks.processes import LATCHWORK, Finished
from benchmarks.settings import REFERENCE_RUN, Settings
from benchmarks.tables import Findings, Ratio, Table, Target, duration, number, within

HISTORIES = {"jepsen": ("cas-register", 0.3), "kv": ("kv", 0.5)}  # the model, and the target
RECORDED_CALLS = 100_000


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


def audit(settings: Settings, *arguments: object, exits: tuple[int, ...] = (0,)) -> Finished:
    command = [*LATCHWORK, "audit", *arguments]
    return processes.median(processes.run(*command, exits=exits) for _ in range(settings.repeats))


def parse_only(path: Path) -> float:
    start = time.perf_counter()
    with path.open("rb") as file:
        for line in file:
            orjson.loads(line)
    return time.perf_counter() - start


def row(name: str, process: Finished) -> list[str]:
    return [name, duration(process.seconds), f"{number(process.megabytes)} MB"]


def commands(settings: Settings, scratch: Path) -> Findings:
    rows = [row("the reference run", audit(settings, REFERENCE_RUN, "--archived"))]
    if settings.histories:
        for folder, (model, goal) in HISTORIES.items():
            files = sorted((settings.histories / folder).iterdir())
            name = f"{len(files)} {model} histories"
            timed = audit(settings, *files, "--model", model, exits=(1,))  # some are violations
            rows.append(row(name, timed))
            yield within(f"Audit of {name}", timed.seconds, goal)
    log = scratch / "chat.jsonl"
    for events in (1000, settings.pick(1_000_000, quick=20_000)):
        write_chat_log(log, events)
        name, timed = f"{events:,} chat events", audit(settings, log, "--model", "latest-wins")
        rows.append(row(name, timed))
    yield Table("Auditing", ["Input", "Time", "Peak memory"], rows)
    parsing = statistics.median(parse_only(log) for _ in range(settings.repeats))
    yield Ratio(timed.seconds / parsing).at_most(f"Audit of {name} against parsing them", 10)
    yield Target(f"Memory to audit {name}", "under 200 MB", rows[-1][2], timed.megabytes < 200)


def library_calls(scratch: Path) -> Table:
    with latchwork_audit.Recorder(scratch / "recorded.jsonl") as recorder:
        store = recorder.wrap({"key": "value"})
        start = time.perf_counter()
        for _ in range(RECORDED_CALLS):
            store.get("key")
        rows = [[f"recording {RECORDED_CALLS:,} calls", duration(time.perf_counter() - start)]]
    cases = orjson.loads((REFERENCE_RUN / "results.json").read_bytes())["cases"]
    latchwork_audit.judge_case(cases[0])
    start = time.perf_counter()
    for case in cases:
        latchwork_audit.judge_case(case)
    rows.append([f"`judge_case` on {len(cases)} cases", duration(time.perf_counter() - start)])
    return Table("The auditor as a library", ["Work", "Time"], rows)


def run(settings: Settings) -> Findings:
    with tempfile.TemporaryDirectory() as scratch:
        yield from commands(settings, Path(scratch))
        yield library_calls(Path(scratch))  # last: a child's peak memory starts from this process's
