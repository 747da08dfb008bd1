"""Drives the row kernels over one set of classes, on a pool, in buffers that are made once."""

import math

import numpy as np

from readurn.infer import rows
from readurn.model.checks import Vector
from readurn.model.classes import ReadClasses
from readurn.runtime.threads import Pool


class Passes:
    """`x` is any checked vector in proportion to nu. Results do not depend on the threads."""

    def __init__(self, classes: ReadClasses, pool: Pool) -> None:
        self.classes, self.pool = classes, pool
        self._matrix = matrix = classes.structure
        self._arrays = matrix.start, matrix.members, matrix.weights
        self.density = np.empty(len(matrix.order))  # By row, at the last x that was passed over.
        self._scratch = np.empty(len(matrix.order))

    def densities(self, x: Vector) -> None:
        """Bring `density` up to date."""
        self.pool.map(
            lambda part: rows.densities(*self._arrays, x, *part, self.density), self._matrix.parts
        )

    def growth(self, x: Vector) -> Vector:
        """The vector that, times x, is each transcript's expected reads. Updates `density`."""

        def part_growth(part: tuple[int, int]) -> Vector:
            growth = np.zeros(len(x))
            rows.add_growth(*self._arrays, self.classes.row_counts, x, *part, self.density, growth)
            return growth

        total, *others = self.pool.map(part_growth, self._matrix.parts)
        for other in others:
            total += other
        return total

    def log_likelihood(self, x_total: float) -> float:
        """The log-likelihood at the last x, whose sum was `x_total`."""
        counts, exponents = self.classes.row_counts, self._matrix.exponents
        total = sum(
            self.pool.map(lambda p: rows.sum_logs(counts, self.density, *p), self._matrix.parts)
        )
        if exponents is not None:
            total += math.log(2) * float((exponents * counts).sum())
        return total - self.classes.total * math.log(x_total)

    def gap(self, growth: Vector, x_total: float) -> float:
        """The certificate at the x that `growth` came from, whose sum was `x_total`."""
        if not self.classes.total:
            return 0.0
        factors = growth * (x_total / self.classes.total)

        def part_gap(part: tuple[int, int]) -> float:
            rows.row_maxima(*self._arrays[:2], factors, *part, self._scratch)
            return rows.sum_logs(self.classes.row_counts, self._scratch, *part)

        gap = sum(self.pool.map(part_gap, self._matrix.parts))
        return math.inf if math.isnan(gap) else max(gap, 0.0)

    def assess(self, x: Vector) -> tuple[Vector, float, float]:
        """The growth, the log-likelihood and the gap at `x`."""
        growth, total = self.growth(x), float(x.sum())
        return growth, self.log_likelihood(total), self.gap(growth, total)
