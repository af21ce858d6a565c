"""Virtual environments for the peers and the pinned libraries, made on first use and then kept."""

import functools
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks import processes
from benchmarks.processes import BenchmarkError, Finished
from benchmarks.settings import ROOT

HOME = ROOT / "benchmarks" / ".environments"
PEERS = {"frontrun": "0.8.0", "interleave-test": "0.1.0", "detangle": "0.1.0"}
INTERLEAVE_TEST_NEEDS = (3, 12)


@dataclass(frozen=True)
class Environment:
    folder: Path

    def python(self, *arguments: object, launcher: str | None = None) -> Finished:
        """Exploring needs only the standard library, so Latchwork comes from the checkout."""
        programs = [self.folder / "bin" / name for name in (launcher, "python") if name]
        variables = {"PYTHONPATH": str(ROOT / "harness"), "PYTHONHASHSEED": "0"}
        # Whatever the caller's setting, imports are timed as users see them: from cached bytecode.
        variables["PYTHONDONTWRITEBYTECODE"] = ""
        return processes.run(*programs, *arguments, environment=variables)


def holding(python: str, *requirements: str) -> Environment:
    folder = HOME / describe(python).replace(" ", "-") / ("+".join(requirements) or "bare")
    ready, inside = folder / "ready", folder / "bin" / "python"
    if not (ready.exists() and inside.exists()):
        processes.run(python, "-m", "venv", "--clear", "--without-pip", folder)
        if requirements:
            print("Installing", *requirements, file=sys.stderr)
            processes.run(sys.executable, "-m", "pip", "--python", inside, "install", *requirements)
        ready.touch()
    return Environment(folder)


def for_tool(python: str, tool: str) -> Environment:
    if tool == "interleave-test" and not _suits_every_peer(python):
        raise BenchmarkError("interleave-test needs Python 3.12 or later: name one with --python")
    return holding(python, f"{tool}=={PEERS[tool]}") if tool in PEERS else holding(python)


@functools.cache
def describe(python: str) -> str:
    code = "import sys; print(sys.version.split()[0] + sys.abiflags)"
    return "Python " + processes.run(python, "-c", code).output.strip()


def _suits_every_peer(python: str) -> bool:
    code = f"import sys; print(sys.version_info >= {INTERLEAVE_TEST_NEEDS})"
    return processes.run(python, "-c", code).output.strip() == "True"


def default_python() -> str:
    """This interpreter, unless it is too old for a peer and a newer one is on the PATH."""
    if sys.version_info >= INTERLEAVE_TEST_NEEDS:
        return sys.executable
    for version in ("3.12", "3.13", "3.14"):
        if found := shutil.which(f"python{version}"):
            code = "import sys; print(sys.executable)"
            try:  # a pyenv shim runs only the version that is selected
                selected = {"PYENV_VERSION": version}
                return processes.run(found, "-c", code, environment=selected).output.strip()
            except BenchmarkError:
                continue
    return sys.executable
