"""Which isoform leads each gene: the top-sequence question, asked of ambiguous reads."""

import numpy as np
from numpy.typing import NDArray

from readurn.infer.sampling.gibbs import Sampler
from readurn.model.calls import MIN_SHARE, STATUSES, first_status
from readurn.model.genes import Genes
from readurn.model.tabular import Columns

_TRANSCRIPTS_PER_BATCH = 4000


def dominant_isoforms(
    sampler: Sampler,
    assigned: NDArray[np.float32],
    genes: Genes,
    level: float,
    rng: np.random.Generator,
) -> Columns:
    """By share of the gene's molecules. The leader is the isoform that leads in most draws."""
    targets, size = sampler.classes.targets, len(genes.names)
    order, isoforms = np.argsort(genes.of, kind="stable"), np.bincount(genes.of, minlength=size)
    first = np.cumsum(isoforms) - isoforms
    reads = genes.sum(assigned.mean(axis=1, dtype=np.float64))
    leader, runner_up = order[first], np.full(size, -1)
    p_leads, share, low, high = np.where(reads > 0, np.ones((4, size)), np.nan)
    rival_share, molecules = np.zeros(size), targets.molecules_per_read
    for width in np.unique(isoforms[isoforms > 1]).tolist():  # Genes of one width make one array.
        alike = np.flatnonzero((isoforms == width) & (reads > 0))
        for batch in np.array_split(alike, 1 + len(alike) * width // _TRANSCRIPTS_PER_BATCH):
            members, rows = order[first[batch, None] + np.arange(width)], np.arange(len(batch))
            draws = rng.standard_gamma(assigned[members] + sampler.prior) + 1e-200
            draws *= molecules[members, None]
            draws /= draws.sum(axis=1, keepdims=True)
            wins, mean = (draws == draws.max(axis=1, keepdims=True)).sum(axis=2), draws.mean(axis=2)
            best, second = np.argsort(-wins - mean, axis=1, kind="stable").T[:2]
            leader[batch], runner_up[batch] = members[rows, best], members[rows, second]
            # Half a draw each way, so that a finite run never claims certainty.
            p_leads[batch] = (wins[rows, best] + 0.5) / (draws.shape[2] + 1)
            share[batch], rival_share[batch] = mean[rows, best], mean[rows, second]
            ends = [(1 - level) / 2, (1 + level) / 2]
            low[batch], high[batch] = np.quantile(draws[rows, best], ends, axis=1)
    leads, pure, twin_of = p_leads >= level, share >= MIN_SHARE, sampler.twins.first
    status = first_status(
        no_reads=reads == 0,
        keep=leads & pure,
        impure=(high < MIN_SHARE) | (leads & ~pure),
        has_rival=2 * rival_share >= 1 - share,
        tie=(runner_up >= 0) & (twin_of[leader] == twin_of[runner_up]),
    )
    names = np.array([*targets.names, ""], object)
    return Columns(
        {
            "gene": genes.names,
            "top": names[np.where(reads > 0, leader, -1)].tolist(),
            "runner_up": names[runner_up].tolist(),
            "reads": reads,
            "p_leads": p_leads,
            "top_share": share,
            "share_low": low,
            "share_high": high,
            "status": [STATUSES[code] for code in status.tolist()],
        }
    )
