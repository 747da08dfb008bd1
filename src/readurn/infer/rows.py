"""The kernels that pass over the rows of a CSR matrix: every likelihood and EM step is these.

Each works on the rows from `first` up to `last`. `x` is nu, or anything in proportion to it.
"""

import numpy as np

from readurn.runtime.jit import Floats, Indices, OutFloats, kernel, subroutine

# Rows are taken this many at a time: few enough to stay in the cache from one loop to the next.
_BATCH = 128


@subroutine
def _density(start: Indices, members: Indices, weights: Floats, x: Floats, row: int) -> float:
    total = 0.0
    for entry in range(start[row], start[row + 1]):
        total += weights[entry] * x[members[entry]]
    return total


@kernel
def densities(
    start: Indices,
    members: Indices,
    weights: Floats,
    x: Floats,
    first: int,
    last: int,
    density: OutFloats,
) -> None:
    """Set `density[r]` to the sum over row r of weight times x."""
    for row in range(first, last):
        density[row] = _density(start, members, weights, x, row)


@kernel
def add_growth(
    start: Indices,
    members: Indices,
    weights: Floats,
    counts: Floats,
    x: Floats,
    first: int,
    last: int,
    density: OutFloats,
    growth: OutFloats,
) -> None:
    """Set `density`, and add count times weight over density to each member's `growth`.

    `x * growth` is then each transcript's expected reads.
    """
    for batch in range(first, last, _BATCH):
        rows = range(batch, min(batch + _BATCH, last))
        for row in rows:
            density[row] = _density(start, members, weights, x, row)
        for row in rows:
            if counts[row] > 0:
                pull = counts[row] / density[row]
                for entry in range(start[row], start[row + 1]):
                    growth[members[entry]] += weights[entry] * pull


@kernel
def row_maxima(
    start: Indices, members: Indices, values: Floats, first: int, last: int, maxima: OutFloats
) -> None:
    """Set `maxima[r]` to the largest of the members' values, which are 0 or more."""
    # Such floats are ordered as their bits are, and a maximum of integers vectorises.
    bits, largest_bits = values.view(np.int64), maxima.view(np.int64)
    for row in range(first, last):
        largest = 0
        for entry in range(start[row], start[row + 1]):
            largest = max(largest, bits[members[entry]])
        largest_bits[row] = largest


@kernel
def shares_by_row(
    start: Indices,
    members: Indices,
    weights: Floats,
    x: Floats,
    first: int,
    last: int,
    shares: OutFloats,
) -> None:
    """Set each entry of `shares` to its responsibility; 0 in a row that x makes impossible."""
    for row in range(first, last):
        total = _density(start, members, weights, x, row)
        scale = 1 / total if total > 0 else 0.0
        for entry in range(start[row], start[row + 1]):
            shares[entry] = weights[entry] * x[members[entry]] * scale


@kernel
def sum_over_reads(counts: Floats, values: Floats, first: int, last: int) -> float:
    """The sum of count times value. A row without reads adds nothing, whatever its value."""
    total = 0.0
    for batch in range(first, last, _BATCH):
        subtotal = 0.0  # Short sums keep the rounding small.
        for row in range(batch, min(batch + _BATCH, last)):
            subtotal += counts[row] * values[row] if counts[row] > 0 else 0.0
        total += subtotal
    return total
