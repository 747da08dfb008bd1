"""Prints each method's mean accuracy on BAMs of known truth, beside salmon's.

Usage: accuracy.py FASTA X.bam... [SALMON'S OPTIONS, such as --ont]

X.truth.tsv, beside each BAM, has `transcript` and `reads` columns.
"""

import sys
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import readurn
from support import accuracy, read_tsv, salmon_output


def salmon(bam, fasta, *options):
    with salmon_output("-a", bam, "-t", fasta, "-l", "A", "-p", 2, *options) as folder:
        return read_tsv(folder / "quant.sf").set_index("Name").NumReads


def measures(bam, fasta, options):
    classes = readurn.load_classes(bam)
    results = {method: readurn.estimate(classes, method) for method in ("ml", "map", "vb")}
    results["em, 1,000 steps"] = readurn.estimate(classes, "em", steps=1000)
    answers = {name: pd.Series(result.reads, classes.names) for name, result in results.items()}
    answers["salmon --useEM"] = salmon(bam, fasta, "--useEM", *options)
    answers["salmon (VB)"] = salmon(bam, fasta, *options)
    truth = read_tsv(Path(bam).with_suffix(".truth.tsv")).set_index("transcript").reads
    return pd.DataFrame(
        {name: accuracy(own[truth.index], truth) for name, own in answers.items()}
    ).T


def main(fasta, *arguments):
    bams = [argument for argument in arguments if argument.endswith(".bam")]
    options = [argument for argument in arguments if argument not in bams]
    tables = {bam: measures(bam, fasta, options) for bam in bams}
    for name, table in (tables | {"mean": sum(tables.values()) / len(tables)}).items():
        print(name, table.round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
