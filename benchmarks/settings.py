"""What the command line chose, as each section sees it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = ROOT / "benchmarks" / "programs"
REFERENCE_RUN = ROOT / "evidence" / "reference"

T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    python: str  # runs the peers, and Latchwork beside them
    quick: bool
    cpu_time: bool
    cut_off: float
    histories: Path | None

    def pick(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    @property
    def repeats(self) -> int:
        return self.pick(3, quick=1)
