"""Prints how often 95% intervals hold the truth, beside salmon's on the same BAM.

Usage: calibration.py BAM FASTA TRUTH

TRUTH has the columns transcript, gene, reads (as drawn) and expected (the reads times nu).
"""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import readurn
import support
from support import ARC, covers, group_sums

LEVELS = {
    "under 10": (0, 10),
    "10 to 100": (10, 100),
    "100 to 1,000": (100, 1e3),
    "more": (1e3, np.inf),
}
REPLICATES = 39  # Their least and greatest are then the ends of a 95% interval.


def percentiles(replicates):
    low, high = np.quantile(replicates, [0.025, 0.975], axis=0, method="weibull")
    return SimpleNamespace(low=low, high=high)


def cases(tables, expected, drawn, replicates):
    """A row for each transcript with reads and each group, and whether each interval holds it."""
    own = tables.transcripts
    kind = np.where(own.sd**2 > 3 * (own.reads + 1), "separable, ambiguous", "separable, clear")
    rows = {"kind": np.where(np.array(own.group) != "", "groups' members", kind), "reads": drawn}
    rows["table"] = covers(own, expected)
    rows |= {name: covers(percentiles(draws), expected) for name, draws in replicates.items()}
    frames = [pd.DataFrame(rows).query('reads > 0 or kind == "groups\' members"')]
    if len(tables.groups):
        total = group_sums(tables, expected)
        rows = {
            "kind": "groups' totals",
            "reads": group_sums(tables, drawn),
            "table": covers(tables.groups, total),
        }
        for name, draws in replicates.items():
            rows[name] = covers(
                percentiles(group_sums(tables, draws).reshape(len(draws), -1)), total
            )
        frames.append(pd.DataFrame(rows))
    return pd.concat(frames)


def show(frame):
    edges = [low for low, _ in LEVELS.values()] + [np.inf]
    level = pd.cut(frame.pop("reads"), edges, right=False, labels=list(LEVELS))
    for keys in ["kind", level], "kind":
        grouped = frame.groupby(keys, observed=True)
        print((grouped.mean() * 100).round(1).assign(n=grouped.size()).to_string(), end="\n\n")


def arc(seed):
    reads, tau = 10 ** (3 + seed % 4), np.random.default_rng(seed).dirichlet(np.ones(10))
    counts, drawn = readurn.simulate_tally(ARC, reads, tau=tau, seed=seed)
    classes, expected = ARC.classes(counts), reads * readurn.tau_to_nu(tau, ARC.lengths)
    bootstraps = {"bootstrap": np.array(list(readurn.bootstrap(classes, REPLICATES, seed=seed)))}
    return cases(readurn.uncertainty(classes, seed=seed), expected, drawn, bootstraps)


def salmon(bam, fasta, flag):
    options = "-l", "A", "--noErrorModel", "-p", 2, flag, REPLICATES
    with support.salmon_output("-a", bam, "-t", fasta, *options) as folder:
        return support.read_replicates(folder)


def main(bam, fasta, truth):
    print("The Arc locus")
    show(pd.concat(map(arc, range(400))))
    classes = readurn.load_classes(bam)
    truth = support.read_tsv(truth).set_index("transcript").loc[list(classes.names)]
    tables = readurn.uncertainty(classes, genes=truth.gene)
    replicates = {
        "bootstrap": np.array(list(readurn.bootstrap(classes, REPLICATES))),
        "salmon bootstrap": salmon(bam, fasta, "--numBootstraps"),
        "salmon Gibbs": salmon(bam, fasta, "--numGibbsSamples"),
    }
    print(bam)
    show(cases(tables, truth.expected.to_numpy(), truth.reads.to_numpy(), replicates))
    tau = truth.expected / classes.effective_lengths
    leaders = support.true_leaders(tables, classes.names, truth.gene, tau)
    print("Dominant isoforms: genes, mean probability, share right")
    for genes, expected, seen in support.calibration(*leaders, (0, 0.5, 0.7, 0.9, 0.95, 0.99, 1)):
        print(f"{genes:8} {expected / genes:.3f} {seen / genes:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
