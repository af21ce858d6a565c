"""The main job and its audit as whole processes, and whether it always writes the same bytes."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import processes
from benchmarks.processes import LATCHWORK
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Table, Target, duration, within


def run_and_audit(scratch: Path, repeats: int, *options: str) -> tuple[float, float]:
    folders = [scratch / str(repeat) for repeat in range(repeats)]
    ran = processes.median(processes.run(*LATCHWORK, "run", "--out", f, *options) for f in folders)
    audited = processes.median(processes.run(*LATCHWORK, "audit", folder) for folder in folders)
    return ran.seconds, audited.seconds


def same_bytes(scratch: Path, alone: Path, count: int) -> Target:
    """Compares a run made alone with runs that have other hash seeds and compete for the CPUs."""

    def results(seed: int) -> bytes:
        out = scratch / f"seed-{seed}"
        processes.run(*LATCHWORK, "run", "--out", out, environment={"PYTHONHASHSEED": str(seed)})
        return (out / "results.json").read_bytes()

    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        distinct = len({(alone / "results.json").read_bytes(), *pool.map(results, range(1, count))})
    return Target(f"Distinct `results.json` in {count} runs", "1", str(distinct), distinct == 1)


def run(settings: Settings) -> Findings:
    generated = settings.pick("2000", quick="10")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        default = run_and_audit(scratch / "default", settings.repeats)
        large = run_and_audit(scratch / "generated", 1, "--generate", generated)
        rows = [
            ["default", *map(duration, default)],
            [f"`--generate {generated}`", *map(duration, large)],
        ]
        yield Table("The main job", ["Options", "Run", "Audit"], rows)
        yield within("The default run", default[0], 5)
        yield within("Its audit", default[1], 1)
        yield same_bytes(scratch, scratch / "default" / "0", settings.pick(20, quick=2))
