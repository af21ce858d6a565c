"""Compare more programs than the test suite does: python -m tests.differential timers 2000"""

import argparse
from collections import Counter
from contextlib import suppress

from .comparison import compare, minimise
from .families import FAMILIES
from .interleavings import TooLarge


def try_one(family, seed, sampling):
    """Print any disagreement as the smallest program that shows it, and return what to count."""
    generate, reference = FAMILIES[family]
    try:
        found = compare(generate(seed), reference, sampling)
    except TooLarge:
        return {"too large for the brute force": 1}
    if found.fault:
        small = minimise(generate(seed), reference, sampling, found.fault)
        detail = compare(small, reference, sampling).detail
        print(f"seed {seed}: {found.fault}: {detail}\n    {small!r}", flush=True)
    return {
        found.verdict: 1,
        "schedules": found.schedules,
        "outcomes": found.outcomes,
        "disagreements": int(bool(found.fault)),
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("count", type=int, help="how many programs to generate")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first program")
    parser.add_argument("--sampling", action="store_true", help="mix in random schedules")
    options = parser.parse_args()
    tally = Counter()
    with suppress(KeyboardInterrupt):
        for seed in range(options.first, options.first + options.count):
            tally.update(try_one(options.family, seed, options.sampling))
    print(", ".join(f"{name}: {count}" for name, count in sorted(tally.items())))
    return bool(tally["disagreements"])


if __name__ == "__main__":
    raise SystemExit(main())
