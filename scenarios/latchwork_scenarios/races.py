"""The explored scenarios: which calls race, and what comes before and after them."""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, product

from latchwork.kit.races import Race
from latchwork.kit.steps import CANCEL, CLEAR, Step, begin, complete, context, fail, preview

_CALLBACKS = ("preview", "complete", "fail")
_WORDS = (*_CALLBACKS, "cancel", "clear", "begin")
_PAIR_SCHEDULES = 5_000
_TRIPLE_SCHEDULES = 50_000


def pairs(seed: int) -> Iterator[Race]:
    for words in combinations_with_replacement(_WORDS, 2):
        if words[0] in _CALLBACKS:
            yield _race(words, _PAIR_SCHEDULES, seed)


def triples(seed: int) -> Iterator[Race]:
    for words in combinations(_WORDS, 3):
        if words[0] in _CALLBACKS:
            yield _race(words, _TRIPLE_SCHEDULES, seed)


def stale_pairs(seed: int) -> Iterator[Race]:
    """A callback of the old request against one of the new."""
    before = [begin("A"), preview("A"), begin("B"), preview("B")]
    for old, new in product(_CALLBACKS, repeat=2):
        racing = [_step(old, "A", 1), _step(new, "B", 2)]
        yield Race(f"stale-{old}-{new}", before, racing, [complete("B")], _PAIR_SCHEDULES, seed)


def policy_wait(seed: int) -> Race:
    """Under `serial`, B's `context` waits for A, however early it is called."""
    before, racing = [begin("A"), begin("B")], [complete("A"), context("B")]
    return Race("policy-wait", before, racing, [complete("B")], _PAIR_SCHEDULES, seed)


def is_harmless(race: Race) -> bool:
    """Whether every order of its calls looks right even with no ownership check."""
    ops = {step.op for step in race.racing}
    harmless_ops = ops == {"preview"} or ops <= {"fail", "cancel", "clear"}
    return harmless_ops and begin("B") not in race.before


def _race(words: Sequence[str], schedules: int, seed: int) -> Race:
    racing = [_step(word, "A", racer) for racer, word in enumerate(words, 1)]
    after = [complete("B")] if "begin" in words else []
    name = "-".join(["race", *words])
    return Race(name, [begin("A"), preview("A")], racing, after, schedules, seed)


def _step(word: str, request: str, racer: int) -> Step:
    return {
        "preview": preview(request, f"racer-{racer}"),
        "complete": complete(request),
        "fail": fail(request),
        "cancel": CANCEL,
        "clear": CLEAR,
        "begin": begin("B"),
    }[word]
