"""`python -m benchmarks`."""

import os
import platform
import re
import sys
from pathlib import Path

import click

from benchmarks import environments, sections
from benchmarks.processes import BenchmarkError
from benchmarks.sections import SECTIONS
from benchmarks.settings import Settings
from benchmarks.tables import Table

LISTING = "\b\nSections:\n" + "\n".join(f"  {name:<12}{text}" for name, text in SECTIONS.items())


def processor() -> str:
    details = Path("/proc/cpuinfo")
    model = details.exists() and re.search(r"^model name\s*: (.+)", details.read_text(), re.M)
    return model[1] if model else platform.machine()


def conditions(settings: Settings) -> Table:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    rows = {
        "Hardware": f"{processor()}, {cores} cores, {gigabytes:.0f} GB",
        "System": f"{platform.system()} {platform.machine()}, load {os.getloadavg()[0]:.1f}",
        "Searches and imports": environments.describe(settings.python),
        "Commands and the client": environments.describe(sys.executable),
        "Peers": ", ".join(map(" ".join, environments.PEERS.items())),
        "Clock of searches": "CPU time" if settings.cpu_time else "wall time",
        "Inputs": settings.pick("full", quick="quick: not for publishing"),
    }
    return Table("Conditions", ["Condition", "Value"], rows.items())


@click.command(epilog=LISTING)
@click.argument("names", metavar="[SECTION]...", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--quick", is_flag=True, help="Fewer and smaller inputs, to check that all runs.")
@click.option("--python", metavar="PATH", help="The interpreter for Latchwork and the peers.")
@click.option("--cpu-time", is_flag=True, help="Time searches by CPU time, on a busy machine.")
@click.option(
    "--cut-off",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="The least time that frontrun gets for each proof.  [default: 10, or 2 with --quick]",
)
@click.option(
    "--histories",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Porcupine's test data, in jepsen/ and kv/, to be audited too.",
)
def main(
    names: tuple[str, ...],
    quick: bool,
    python: str | None,
    cpu_time: bool,
    cut_off: float | None,
    histories: Path | None,
) -> None:
    """Measure Latchwork beside its peers, and print Markdown tables. Runs every section by default.

    Exits 2 if a measurement could not be made. A missed target is only reported.

    \b
    Example:
      python -m benchmarks proofs rates --quick
    """
    python = python or environments.default_python()
    settings = Settings(python, quick, cpu_time, cut_off or (2 if quick else 10), histories)
    try:
        print(conditions(settings), flush=True)
    except (OSError, BenchmarkError) as error:
        raise click.BadParameter(str(error), param_hint="--python") from error
    outcomes = [sections.run(name, settings) for name in names or SECTIONS]
    if rows := [target.row() for targets, _ in outcomes for target in targets]:
        print(Table("Targets", ["Measure", "Target", "Figure", "Outcome"], rows))
    sys.exit(0 if all(ended for _, ended in outcomes) else 2)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
