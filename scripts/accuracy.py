"""Prints each method's accuracy on a BAM of known truth, beside salmon's.

Usage: accuracy.py BAM FASTA TRUTH [SALMON'S OPTIONS, such as --ont]

TRUTH is a table with `transcript` and `reads` columns.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import readurn
from support import accuracy, read_tsv


def salmon(bam, fasta, *options):
    with tempfile.TemporaryDirectory() as folder:
        command = ["salmon", "quant", "-a", bam, "-t", fasta, "-l", "A", "-p", "2", "-o", folder]
        subprocess.run([*command, *options], check=True, capture_output=True)
        return read_tsv(Path(folder, "quant.sf")).set_index("Name").NumReads


def main(bam, fasta, truth, *options):
    classes, answers = readurn.load_classes(bam), {}
    for method in "ml", "vb", "map":
        answers[f"readurn {method}"] = pd.Series(
            readurn.estimate(classes, method).reads, classes.names
        )
    em = readurn.estimate(classes, "em", steps=1000)
    answers["readurn em, 1,000 steps"] = pd.Series(em.reads, classes.names)
    answers["salmon --useEM"] = salmon(bam, fasta, "--useEM", *options)
    answers["salmon (VB)"] = salmon(bam, fasta, *options)
    true_reads = read_tsv(truth).set_index("transcript").reads
    rows = {name: accuracy(reads[true_reads.index], true_reads) for name, reads in answers.items()}
    print(pd.DataFrame(rows).T.round(4).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
