"""Plots of top-sequence calls. Each draws on the Axes given, or a new one, and returns it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from readurn.pick.posterior import with_rival
from readurn.report.axes import BLUE, GREY, ORANGE, axes_or_new, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 12


def plot_posterior(
    counts: ArrayLike,
    ax: Axes | None = None,
    *,
    names: Sequence[str] | None = None,
    level: float = 0.95,
    prior: ArrayLike = 1.0,
) -> Axes:
    """Each sequence's marginal, with the intervals of the top and the runner-up."""
    from scipy.special import betaln, xlog1py, xlogy

    ax, posterior = axes_or_new(ax), with_rival(counts, prior)
    (a, b), (low, high) = posterior.marginals(), posterior.intervals(level)
    first, last = posterior.intervals(1 - 1e-5)
    given = np.asarray(counts)
    for rank, k in enumerate(np.argsort(-a, kind="stable")[:_MOST_CURVES]):
        share = np.linspace(first[k], last[k], 200)
        density = np.exp(xlogy(a[k] - 1, share) + xlog1py(b[k] - 1, -share) - betaln(a[k], b[k]))
        if rank > 1:
            ax.plot(share, density, color=GREY, linewidth=0.8, zorder=1)
            continue
        name = ("top", "runner-up")[rank] if names is None or k >= len(given) else label(names[k])
        name = f" {name}: {given[k]:,.0f}" if k < len(given) else " unseen rival"
        colour = (BLUE, ORANGE)[rank]
        ax.plot(share, density, color=colour, label=name)
        ax.axvspan(low[k], high[k], color=colour, alpha=0.15, linewidth=0)
    ax.set(xlim=(0, 1), ylim=(0, None), xlabel="share of the sample", ylabel="posterior density")
    ax.legend(frameon=False, fontsize="small")
    return ax
