import os
import subprocess

import numpy as np
import pytest

from processes import best_time, megabytes, program, readurn_command
from support import effective_sizes, read_replicates


def salmon(bam, folder, *options):
    inputs = "-a", bam, "-t", os.environ["READURN_FASTA"], "-l", "A"
    return program("salmon", "quant", *inputs, "--noErrorModel", "-p", 2, "-o", folder, *options)


ORDERS = {
    "the aligner's order": "cp {0} {1}",
    "by coordinate": "samtools sort -m 2G -o {1} {0}",
    "shuffled": "(samtools view -H {0}; samtools view {0} | shuf) | samtools view -b -o {1}",
}


@pytest.mark.parametrize("order", ORDERS)
def test_whole_process(race, bam, tmp_path, order):
    beside = {
        "`samtools view -c -@2`": program("samtools", "view", "-c", "-@2", tmp_path / "in.bam")
    }
    subprocess.run(ORDERS[order].format(bam, tmp_path / "in.bam"), shell=True, check=True)
    if order == "the aligner's order":
        beside["`salmon quant -a`"] = salmon(bam, tmp_path / "theirs")
    ours = readurn_command("quant", tmp_path / "in.bam", "-o", tmp_path / "ours")
    race(f"`readurn quant`, BAM, {order}", ours, beside, rounds=3, their_rounds=2, note=megabytes)


# RSEM refuses a file with a gapped or clipped alignment, so both read one without those pairs.
UNGAPPED = r"""samtools view -h -f 2 "$0" | awk '/^@/ {print; next}
    {first = $0; cigar = $6; getline; if (cigar $6 ~ /^[0-9]+M[0-9]+M$/) print first "\n" $0}
    ' | samtools view -b -o in.bam"""


def test_beside_rsem(race, bam, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program("rsem-prepare-reference", os.environ["READURN_FASTA"], "reference")()
    program("sh", "-c", UNGAPPED, bam)()
    options = "--alignments", "--paired-end", "--no-qualities", "--no-bam-output", "-p", 2
    theirs = program("rsem-calculate-expression", *options, "in.bam", "reference", "theirs")
    ours = readurn_command("quant", "in.bam", "-o", "ours")
    race("`readurn quant`, BAM, ungapped", ours, {"RSEM": theirs}, rounds=3, their_rounds=1)


def test_ten_times_the_reads(race, bam, tmp_path):
    if not (large := os.environ.get("READURN_LARGE_BAM")):
        pytest.skip("READURN_LARGE_BAM is not set")
    ours, beside = (readurn_command("quant", path, "-o", tmp_path / "out") for path in (large, bam))
    what = "`readurn quant`, BAM of ten times the reads"
    race(what, ours, {"the usual BAM": beside}, rounds=1, per=True, note=megabytes)


def expressed_draws(folder):
    draws = read_replicates(folder)
    return draws[:, draws.mean(axis=0) >= 10]


def median_size(draws, interleave):
    if interleave:  # The measure takes four chains in turn; salmon writes them one after another.
        draws = draws.reshape(4, -1, draws.shape[1]).swapaxes(0, 1).reshape(draws.shape)
    return np.nanmedian(effective_sizes(draws))


def test_replicates(record, bam, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"

    def added(our_options, their_options):
        own = best_time(readurn_command("quant", bam, "-o", ours, *our_options), 2)
        return np.array([own, best_time(salmon(bam, theirs, *their_options), 1)])

    plain = added([], [])
    own, other = added(["--bootstraps", 30], ["--numBootstraps", 30]) - plain
    record("30 bootstraps, time added", own, "salmon's", other)
    own, other = added(["--gibbs", 200, "--no-intervals"], ["--numGibbsSamples", 200]) - plain
    sizes = median_size(expressed_draws(ours), False), median_size(expressed_draws(theirs), True)
    note = f"{sizes[0]:.0f} effective of 200, against {sizes[1]:.0f}"
    record("Gibbs, time an effective draw", own / sizes[0], "salmon's", other / sizes[1], note=note)
