"""Generated scenarios: Hypothesis draws the calls, and shrinks those that fail."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from hypothesis import strategies as st

from latchwork.drawing import simplest_failing
from latchwork.evidence import Case
from latchwork.evidence.cases import search_record

from .chat import Chat, Request
from .scripted import Played, play
from .subject import Subject

_MOST_CALLS = 24
_TRACES_KEPT = 3
"""Of a search that fails: one for each callback that can write when it is stale."""


class Move(NamedTuple):
    op: str
    back: int = 0
    """Which request it is about, counting back from the newest."""


Moves = tuple[Move, ...]

# Simplest first, which is where shrinking goes. Repeats are weights.
_MOVES = [
    *[Move("begin")] * 4,
    *[Move("cancel"), Move("clear")] * 2,
    *(Move(op, back) for back in (0, 0, 1, 1, 2) for op in ("preview", "complete", "fail")),
]
_REPEATED_IDS = [Move("repeat-id", back) for back in (0, 2)]


@dataclass(frozen=True)
class Generated:
    examples: int
    seed: int
    name = kind = "generated"

    def run(self, subject: Subject) -> Case:
        search = _Search(subject)
        failing: dict[str, Played] = {}
        runs = 0
        while len(failing) < _TRACES_KEPT:
            moves = search.find_new_failure(set(failing), self.examples, self.seed)
            runs = runs or search.runs
            if moves is None:
                break
            played, kind = search.outcome(moves)
            failing[kind] = played
        shown = list(failing.values()) or [search.longest]
        claim = "failed" if failing else "sampled"
        bounds = {"examples": self.examples, "calls": _MOST_CALLS + 1, "seed": self.seed}
        # A case has room for one failure, so the trace that needs it goes first.
        shown.sort(key=lambda played: played.failure is None)
        return subject.role.case(
            self.name,
            kind=self.kind,
            verdict="fail" if failing else "pass",
            search=search_record(claim, runs, bounds, "generated calls are a sample"),
            events=shown[0].trace,
            failure=shown[0].failure,
            others=[played.trace for played in shown[1:] if played.failure is None],
        )


class _Search:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.runs = 0
        """Examples tried by the last search, up to its first failure."""
        self.longest = Played([], None)
        self._failures: dict[Moves, tuple[Played, str]] = {}
        self._passed: set[Moves] = set()

    def find_new_failure(self, known: set[str], examples: int, seed: int) -> Moves | None:
        """The simplest moves that fail in a way not yet known."""
        self.runs = 0
        shrinking = False

        def fails_anew(moves: Moves) -> bool:
            nonlocal shrinking
            self.runs += not shrinking
            found = self._fails(moves) and self.outcome(moves)[1] not in known
            shrinking |= found
            return found

        # Only `sampled_from`: other strategies mix in constants from whichever modules are loaded.
        moves = st.sampled_from(_MOVES + _REPEATED_IDS if self.subject.strict else _MOVES)
        drawn = st.lists(moves, min_size=1, max_size=_MOST_CALLS).map(tuple)
        return simplest_failing(drawn, fails_anew, examples, seed)

    def outcome(self, moves: Moves) -> tuple[Played, str]:
        """What failing moves did, and their kind of failure."""
        return self._failures[moves]

    def _fails(self, moves: Moves) -> bool:
        if moves not in self._passed and moves not in self._failures:
            played = play(partial(_make, moves), self.subject)
            if kind := self._kind_of_failure(played):
                self._failures[moves] = played, kind
            else:
                self._passed.add(moves)
                self.longest = max(self.longest, played, key=lambda played: len(played.trace))
        return moves in self._failures

    def _kind_of_failure(self, played: Played) -> str | None:
        """The failure's kind, or else the operation of the first event that is wrong."""
        if played.failure:
            return str(played.failure["kind"])
        wrong = [finding.event or 1 for finding in self.subject.role.violations(played.trace)]
        return str(played.trace[min(wrong) - 1]["op"]) if wrong else None


def _make(moves: Moves, chat: Chat) -> None:
    """Any list of moves is a scenario, so that shrinking can drop whichever it likes."""
    requests: list[tuple[str, Request]] = [("A", chat.begin("A"))]
    for number, (op, back) in enumerate(moves, 2):
        label, request = requests[max(0, len(requests) - 1 - back)]
        match op:
            case "begin" | "repeat-id":
                new = chr(ord("A") + len(requests))
                requests.append((new, chat.begin(new, id=new if op == "begin" else label)))
            case "cancel":
                chat.cancel()
            case "clear":
                chat.clear()
            case "preview":  # A text of its own, so that a wrong write always shows.
                request.preview(f"answer-{label}-{number}")
            case "complete":
                request.complete(f"answer-{label}-{number}")
            case "fail":
                request.fail()
