"""How far below the maximum likelihood any tool's answer lies."""

from pathlib import Path
from typing import Any, NamedTuple

from readurn.infer.estimation import estimate
from readurn.infer.passes import Passes
from readurn.io.abundance_table import read_abundances
from readurn.io.source import FileError, PathLike, first_existing
from readurn.model.estimate import Estimate
from readurn.runtime.threads import Pool
from readurn.workflows.loading import load_classes


class Score(NamedTuple):
    """`impossible_reads` fit only transcripts that the table has at 0, which makes it -inf."""

    log_likelihood: float
    impossible_reads: float
    maximum: Estimate

    @property
    def distance(self) -> float:
        """In nats below the maximum, to within `maximum.gap`."""
        return max(self.maximum.log_likelihood - self.log_likelihood, 0.0)


def score(path: PathLike, table: PathLike, *, threads: int | None = None, **options: Any) -> Score:
    """What `readurn score` does. The options are those of `ReadOptions`."""
    if Path(table).is_dir():
        found = first_existing(Path(table), "quant.sf", "abundance.tsv", "counts.tsv")
        if found is None:
            raise FileError(table, "it has no quant.sf or abundance.tsv; name the table itself")
        table = found
    classes = load_classes(path, threads=threads, **options)
    with Pool(threads) as pool:
        passes = Passes(classes, pool)
        passes.densities(read_abundances(table, classes.targets))
        log_likelihood = passes.log_likelihood(1.0)
    impossible = float(classes.row_counts[passes.density == 0].sum())
    return Score(log_likelihood, impossible, estimate(classes, threads=threads))
