"""Compare more programs than the test suite does: python -m tests.differential timers 2000"""

import argparse
from collections import Counter

from .comparison import compare, minimise
from .families import FAMILIES
from .interleavings import TooLarge


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("count", type=int, help="how many programs to generate")
    parser.add_argument("--first", type=int, default=0, help="the seed of the first program")
    parser.add_argument("--sampling", action="store_true", help="mix in random schedules")
    options = parser.parse_args()
    generate, reference = FAMILIES[options.family]
    tally = Counter()
    for seed in range(options.first, options.first + options.count):
        try:
            found = compare(generate(seed), reference, options.sampling)
        except TooLarge:
            tally["too large for the brute force"] += 1
            continue
        tally.update({found.verdict: 1, "schedules": found.schedules, "outcomes": found.outcomes})
        if found.fault:
            tally["disagreements"] += 1
            small = minimise(generate(seed), reference, options.sampling, found.fault)
            detail = compare(small, reference, options.sampling).detail
            print(f"seed {seed}: {found.fault}: {detail}\n    {small!r}", flush=True)
    print(", ".join(f"{name}: {count}" for name, count in sorted(tally.items())))
    return bool(tally["disagreements"])


if __name__ == "__main__":
    raise SystemExit(main())
