"""The solver's outer loop: draw blocks, sweep them, and take the certificate."""

from collections.abc import Iterator

import numpy as np

from readurn.infer.passes import Passes
from readurn.infer.solver.blocks import draw_blocks, one_block
from readurn.infer.solver.columns import reduce_classes
from readurn.infer.solver.conjugate import conjugate_step
from readurn.infer.solver.lanes import Lanes
from readurn.infer.solver.newton import MAX_BLOCK
from readurn.model.checks import Vector

_EM_STEPS = 8
_SWEEPS = 6
_SMALL_PROBLEM = 32  # So few transcripts are one block, and need nothing else.
_FADING_READS = 0.3


class Solver:
    """Holds the expected counts `x`, in which the first of each set of twins carries them all."""

    def __init__(self, passes: Passes, target: float) -> None:
        self._passes, self._total = passes, passes.classes.total
        self._columns, self._twin_of, self._live = reduce_classes(passes.classes, passes.pool)
        # Slopes this small all round leave at most half of the target.
        self._lanes = Lanes(passes, self._columns, tolerance=target / self._total / 4)
        self._x = np.zeros(len(self._twin_of))

    def rounds(self, start: Vector | None) -> Iterator[tuple[float, float]]:
        """Improve `x` without end, giving the log-likelihood and the gap after each round."""
        x, live = self._x, self._live
        if start is None:
            x[live] = 1 + self._columns.unique[live]
        else:  # Nothing grows from zero in an EM step.
            x[live] = np.bincount(self._twin_of, start)[live] * self._total + 1e-3
        return self._small_rounds() if len(live) <= _SMALL_PROBLEM else self._block_rounds()

    def reads(self) -> Vector:
        """`x` with twins sharing evenly, summing to the number of reads."""
        reads = self._x[self._twin_of] / np.bincount(self._twin_of)[self._twin_of]
        reads *= self._total / reads.sum()
        return reads

    def _small_rounds(self) -> Iterator[tuple[float, float]]:
        self._x *= self._passes.growth(self._x)
        self._passes.densities(self._x)
        while True:
            self._lanes.sweep(one_block(self._live), 50, self._x)
            yield self._passes.assess(self._x)[1:]

    def _block_rounds(self) -> Iterator[tuple[float, float]]:
        """Once a round gains little, the rest have larger blocks, one lane and a global step."""
        x, live, passes = self._x, self._live, self._passes
        growth, gap, stalls = self._warm_up(), np.inf, 0
        while True:
            working = live[(x[live] > 0) | (growth[live] > 1)]
            largest, lanes = (MAX_BLOCK, 1) if stalls else (MAX_BLOCK // 2, self._lanes.count)
            blocks = draw_blocks(passes, self._columns, working, x, largest, lanes, stalls)
            for number in range(_SWEEPS):
                if stalls and number == _SWEEPS // 2:
                    conjugate_step(self._columns, live[x[live] > 0], 20 * stalls, x, passes.density)
                self._lanes.sweep(blocks, 1, x)
            previous_gap = gap
            growth, log_likelihood, gap = passes.assess(x)
            stalls += stalls > 0 or gap > previous_gap / 5
            yield log_likelihood, gap

    def _warm_up(self) -> Vector:
        """EM steps bring each density near its size, as Newton's method needs. Returns the growth.

        What is small and still shrinking is then set to zero, which is cheaper than a block's
        finding out; a mistake comes back with the next working set.
        """
        x, growth_at = self._x, self._passes.growth
        for _ in range(_EM_STEPS):
            x *= (growth := growth_at(x))
        fading = (x < _FADING_READS) & (growth < 1)
        x[fading] *= 1e-4  # A class that has no other members will raise them again at once.
        x *= (growth := growth_at(x))
        unpruned = x.copy()
        x[fading & (growth < 2)] = 0
        if not np.isfinite(growth := growth_at(x)).all():
            x[:] = unpruned
            growth = growth_at(x)
        return growth
