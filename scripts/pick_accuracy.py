"""Prints each rule's wrong calls against the samples that it keeps, and the prior's calibration."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import readurn
import support


def show_calibration(name, p_wrong, wrong):
    bands = support.calibration(p_wrong, wrong)
    print(name, *(f"{expected / n:.2%} / {seen / n:.2%}" for n, expected, seen in bands), sep=" | ")


def main():
    for depth in 2, 5, 10, 30:
        counts, truth, _ = readurn.simulate_clones(200_000, depth, seed=5)
        top, rules = support.pick_rules(counts)
        print(
            depth,
            *(f"{name}: {k.sum():,} / {(top != truth)[k].sum()}" for name, k in rules.items()),
            sep=" | ",
        )
        if depth == 5:
            simulated = readurn.pick_top(counts, prior="fit").p_wrong, top != truth
    show_calibration("simulated", *simulated)
    for name, options in support.DEEP_TABLES.items():
        full = readurn.pick_files(support.SHARED / "pick" / name, **options).calls
        show_calibration(name, *support.thinned_calls(full))


if __name__ == "__main__":
    main()
