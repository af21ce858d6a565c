"""Time to a proof, against frontrun."""

import statistics
from typing import NamedTuple

from benchmarks.measuring import Program, Search, measure
from benchmarks.programs.classics import CLASSES
from benchmarks.settings import Settings
from benchmarks.tables import Findings, Ratio, Table, Target, duration

OUR_LIMIT = 60
FLOOR = 10  # for the ratio on each program
Counts = dict[Program, int | None]  # the number of inequivalent schedules, where it is known
CLASSICS: Counts = {
    Program("classics", build.__name__, size): count for build, size, count in CLASSES
}
HELD_OUT: Counts = {
    Program("classics", "locked_counter", (2, 5)): 252,  # 10! / (5! 5!)
    Program("classics", "readers", (6,)): 64,  # each reads before or after the write
    Program("threads", "transfers", (3, 2)): None,
    Program("threads", "lazy_value", (4,)): None,
    Program("threads", "memo_cache", (2, 3)): None,
    Program("threads", "seqlock", (2, 1)): None,
}
COLUMNS = ["Program", "Classes", "Schedules", "Time", "frontrun's schedules", "frontrun's time"]


class Race(NamedTuple):
    program: Program
    classes: int | None
    ours: Search
    theirs: Search

    @property
    def ratio(self) -> Ratio:
        return Ratio(self.theirs.seconds / self.ours.seconds, self.theirs.verdict != "proved")

    @property
    def projected(self) -> float:
        """The ratio if frontrun kept its pace, and ran just one schedule of each class."""
        if self.ratio.lower_bound and self.classes and self.theirs.schedules:
            return self.ratio.value * max(1, self.classes / self.theirs.schedules)
        return self.ratio.value

    def row(self) -> list[str]:
        cells = [str(self.program), f"{self.classes:,}" if self.classes else ""]
        for search in (self.ours, self.theirs):
            cut = "" if search.verdict == "proved" else ", no proof"
            cells += [f"{search.schedules:,}", duration(search.seconds) + cut]
        if self.ours.verdict != "proved":
            return [*cells, "", ""]
        return [*cells, str(self.ratio), str(Ratio(self.projected)) * self.ratio.lower_bound]


def race(settings: Settings, program: Program, classes: int | None) -> Race:
    repeat_for = settings.pick(0.5, quick=0.1)
    ours = measure(settings, "latchwork", program, limit=OUR_LIMIT, repeat_for=repeat_for)
    # However short the cut-off, it gets long enough to show whether the ratio reaches its floor.
    limit = max(settings.cut_off, 1.1 * FLOOR * ours.seconds)
    theirs = measure(settings, "frontrun", program, limit=limit, repeat_for=repeat_for)
    return Race(program, classes, ours, theirs)


def targets(name: str, races: list[Race]) -> Findings:
    measured = f"Time to a proof against frontrun, {name}"
    if unproved := [str(each.program) for each in races if each.ours.verdict != "proved"]:
        yield Target(measured, "a proof of each", f"none of {', '.join(unproved)}", False)
        return
    ratios = [each.ratio for each in races]
    mean = statistics.geometric_mean(ratio.value for ratio in ratios)
    cut_off = any(ratio.lower_bound for ratio in ratios)
    target = Ratio(mean, cut_off).at_least(f"{measured}: geometric mean", 100)
    projected = Ratio(statistics.geometric_mean(each.projected for each in races))
    yield target._replace(figure=target.figure + f" (projected: {projected})" * cut_off)
    # A certain miss outranks a lower bound, however low.
    worst = min([each for each in ratios if each.value < FLOOR and not each.lower_bound] or ratios)
    yield worst.at_least(f"{measured}: worst", FLOOR)


def run(settings: Settings) -> Findings:
    for name, programs in {"the classics": CLASSICS, "held-out programs": HELD_OUT}.items():
        chosen = list(programs.items())[: settings.pick(None, quick=2)]
        races = [race(settings, program, classes) for program, classes in chosen]
        columns = [*COLUMNS, "Ratio", "Projected"]
        yield Table(f"Time to a proof: {name}", columns, [each.row() for each in races])
        yield from targets(name, races)
