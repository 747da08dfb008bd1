"""Identical transcripts: the reads give only their total, so each replicate draws their split."""

import numpy as np

from readurn.model.checks import Vector
from readurn.runtime.jit import Indices
from readurn.runtime.keyed import sum_by


class Twins:
    def __init__(self, twin_of: Indices) -> None:
        self.twin_of = twin_of
        self.sizes = np.bincount(twin_of, minlength=len(twin_of))  # 0 for all but the first.
        self.members = np.flatnonzero(self.sizes[twin_of] > 1)
        self.firsts, self.set_of_member = np.unique(twin_of[self.members], return_inverse=True)

    def _totals(self, values: Vector) -> Vector:
        return sum_by(self.set_of_member, values, len(self.firsts))

    def merge(self, x: Vector) -> None:
        """Move each set's total to its first member."""
        totals = self._totals(x[self.members])
        x[self.members] = 0
        x[self.firsts] = totals

    def redraw(self, x: Vector, prior: float, rng: np.random.Generator) -> None:
        """Share out each set's total by a draw from the prior."""
        if len(self.members):
            draws = rng.standard_gamma(prior, len(self.members)) + 1e-200
            x[self.members] = (
                draws * (self._totals(x[self.members]) / self._totals(draws))[self.set_of_member]
            )
