import sys

import numpy as np
import pandas_pick
import polars as pl
import pytest
from scipy import stats

import readurn
from processes import program, readurn_command


@pytest.mark.parametrize("depth", [5, 5000])
def test_a_million_samples(race, depth):
    counts = readurn.simulate_clones(1_000_000, depth, seed=11).counts
    calls = readurn.pick_top(counts)
    numbers = calls.top_reads, calls.runner_up_reads, calls.reads, calls.distinct

    def loop():
        for top, rival, reads, distinct in zip(*(column[:1000] for column in numbers)):
            total = reads + max(distinct, 2)
            first, second = (stats.beta(n + 1, total - n - 1).interval(0.95) for n in (top, rival))
            yield first[0] > second[1]

    beside = {
        "a loop over `scipy.stats.beta` (1,000 samples, scaled up)": (lambda: list(loop()), 1000),
        "vectorised `scipy.special`": lambda: pandas_pick.verdicts(*numbers),
    }
    what = f"`pick_top`, 1e6 samples of depth {depth}"
    race(what, lambda: readurn.pick_top(counts), beside, rounds=3, their_rounds=1)


def test_ten_million_rows(race, tmp_path):
    entries = readurn.simulate_clones(1_200_000, 1000, seed=12).counts.tocoo()
    rng = np.random.default_rng(0)
    rows = rng.permutation(entries.nnz)[:10_000_000]
    assert len(rows) == 10_000_000
    words = np.frombuffer(b"ACGT", "S1")[rng.integers(4, size=(1_200_000, 20))]
    words = pl.Series(words.view("S20").ravel()).cast(pl.String)
    columns = {"barcode": words[entries.row[rows]], "variant": words[entries.col[rows]]}
    pl.DataFrame(columns | {"reads": entries.data[rows]}).write_csv(tmp_path / "in.csv")

    peaks = []
    theirs = program(sys.executable, pandas_pick.__file__, tmp_path / "in.csv", tmp_path / "b.tsv")
    race(
        "`readurn pick`, 1e7 rows",
        readurn_command("pick", tmp_path / "in.csv", "-o", tmp_path / "a.tsv"),
        {"pandas and SciPy": lambda: peaks.append(theirs())},
        rounds=2,
        their_rounds=1,
        note=lambda peak: f"{peak:.0f} MB against {peaks[0]:.0f} MB",
    )
    kept = [
        (pl.read_csv(tmp_path / n, separator="\t")["status"] == "keep").sum()
        for n in ("a.tsv", "b.tsv")
    ]
    assert kept[0] == kept[1]
