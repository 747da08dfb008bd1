"""The sampler's two moves. Each leaves the posterior exactly as it is."""

import numpy as np

from readurn.infer.sampling.directions import FLAT, NEAR_ZERO, Directions
from readurn.runtime.jit import Floats, Indices, OutFloats, kernel, signed, subroutine

_FEW_READS = 8
_LOGIT_WIDTH = 14.0
_FAR = 1e18


@kernel
def assign_reads(
    start: Indices,
    members: Indices,
    weights: Floats,
    counts: Floats,
    x: Floats,
    first: int,
    last: int,
    rng: np.random.Generator,
    reads: OutFloats,
) -> None:
    """Draw each read's transcript given x, and add them to `reads`."""
    widest = 0
    for row in range(first, last):
        widest = max(widest, signed(start[row + 1] - start[row]))
    running = np.zeros(widest + 1)
    for row in range(first, last):
        left, begin, width = (
            signed(counts[row]),
            signed(start[row]),
            signed(start[row + 1] - start[row]),
        )
        if left == 0:
            continue
        for k in range(width):
            running[k + 1] = running[k] + weights[begin + k] * x[members[begin + k]]
        while width > 1 and left > _FEW_READS:  # From the last member back, by binomials.
            share = 1 - running[width - 1] / running[width]
            taken = rng.binomial(left, min(max(share, 0.0), 1.0))
            reads[members[begin + width - 1]] += taken
            left, width = left - taken, width - 1
        if width == 1:
            reads[members[begin]] += left
            continue
        for _ in range(left):
            point, chosen = rng.random() * running[width], 0
            for k in range(1, width):
                chosen += running[k] <= point
            reads[members[begin + chosen]] += 1


@subroutine
def _log_ratio(
    moves: Directions,
    d: int,
    exponents: Floats,
    counts: Floats,
    x: Floats,
    density: Floats,
    s: float,
) -> float:
    """The log posterior after a step of s along direction d, less that before."""
    total = 0.0
    for at in range(moves.start[d], moves.start[d + 1]):
        t, step = moves.transcripts[at], s * moves.steps[at]
        if not x[t] + step > 0:
            return -np.inf
        total += exponents[t] * np.log((x[t] + step) / x[t]) - step
    for at in range(moves.row_start[d], moves.row_start[d + 1]):
        row = moves.rows[at]
        total += counts[row] * np.log(1 + s * moves.changes[at] / density[row])
    return total


@subroutine
def _move(moves: Directions, d: int, s: float, x: OutFloats, density: OutFloats) -> None:
    for at in range(moves.start[d], moves.start[d + 1]):
        x[moves.transcripts[at]] += s * moves.steps[at]
    for at in range(moves.row_start[d], moves.row_start[d + 1]):
        density[moves.rows[at]] += s * moves.changes[at]


@kernel
def slide(
    moves: Directions,
    first: int,
    last: int,
    exponents: Floats,
    counts: Floats,
    rng: np.random.Generator,
    x: OutFloats,
    density: OutFloats,
) -> None:
    """Slice sampling along each direction, with the reads' transcripts summed out.

    Where zero is within reach it works on the logit of the place along the line, on which the
    prior's spikes at the two ends are gentle slopes. A flat line can have a peak at each end, so
    there a leap to the mirror image is tried too.
    """
    for d in range(first, last):
        below, above = _FAR, _FAR
        for at in range(moves.start[d], moves.start[d + 1]):
            room = x[moves.transcripts[at]] / moves.steps[at]
            below, above = (min(below, room), above) if room > 0 else (below, min(above, -room))
        on_logit = moves.width[d] <= NEAR_ZERO
        width = _LOGIT_WIDTH if on_logit else moves.width[d]
        low = -width * rng.random()
        high, level = low + width, -rng.standard_exponential()
        for _ in range(100):
            s = shift = low + (high - low) * rng.random()
            jacobian = 0.0
            if on_logit:
                odds = np.exp(shift)
                stretch = (above + below * odds) / (above + below)
                s, jacobian = (
                    below * (odds - 1) / stretch * above / (above + below),
                    shift - 2 * np.log(stretch),
                )
            if _log_ratio(moves, d, exponents, counts, x, density, s) + jacobian > level:
                _move(moves, d, s, x, density)
                below, above = below + s, above - s
                break
            low, high = (shift, high) if shift < 0 else (low, shift)
        if moves.width[d] == FLAT:
            leap = _log_ratio(moves, d, exponents, counts, x, density, above - below)
            if leap > -rng.standard_exponential():
                _move(moves, d, above - below, x, density)
