"""Long reads of known origin, truncated and with errors, for a test of accuracy.

Usage: simulate_long_reads.py FASTA TRUTH READS PREFIX

TRUTH is a table with `transcript` and `reads` columns, which set the abundances. Writes PREFIX.fa
and PREFIX.truth.tsv.
"""

import sys
from pathlib import Path

import dnaio
import numpy as np
import polars as pl

BASES = np.frombuffer(b"ACGT", np.uint8)
ERROR_RATE = 0.06  # Substitutions, insertions and deletions, a third each.


def noisy_read(sequence, rng):
    """Two in five are whole; the rest have lost some of the 5' end, as direct RNA reads do."""
    kept = len(sequence) if rng.random() < 0.4 else max(200, int(len(sequence) * rng.beta(2, 2)))
    read = np.frombuffer(sequence[-kept:].encode(), np.uint8)
    change = rng.random(len(read)) * 3 / ERROR_RATE
    copies = np.where(change < 1, 0, np.where(change < 2, 2, 1))
    read = read.repeat(copies)
    wrong = (np.cumsum(copies) - 1)[(change >= 1) & (change < 3)]
    read[wrong] = rng.choice(BASES, len(wrong))
    return read.tobytes().decode()


def main(fasta, truth, reads, prefix):
    rng, table = np.random.default_rng(0), pl.read_csv(truth, separator="\t")
    with dnaio.open(fasta) as records:
        sequences = {record.id: record.sequence.upper() for record in records}
    drawn = rng.multinomial(int(float(reads)), (table["reads"] / table["reads"].sum()).to_numpy())
    with Path(f"{prefix}.fa").open("w") as file:
        for number, name in enumerate(
            rng.permutation(table["transcript"].to_numpy().repeat(drawn))
        ):
            file.write(f">{number}\n{noisy_read(sequences[name], rng)}\n")
    table.with_columns(reads=drawn).write_csv(f"{prefix}.truth.tsv", separator="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
