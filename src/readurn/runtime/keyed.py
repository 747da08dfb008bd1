"""Sorting and summing by small whole keys."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from readurn.runtime.jit import Indices, OutFloats, OutIndices, kernel


def sum_by(keys: NDArray[np.integer], values: ArrayLike, size: int) -> OutFloats:
    """The sum of the values of each key from 0 up to `size`."""
    return np.bincount(keys, values, size).astype(np.float64, copy=False)


@kernel
def sort_by(items: Indices, keys: Indices) -> OutIndices:
    """The items in the stable order of `keys[item]`: several times faster than NumPy's sort."""
    highest = 0
    for key in keys:
        highest = max(highest, key)
    place = np.zeros(highest + 2, np.uint32)
    for item in items:
        place[keys[item] + 1] += 1
    for key in range(highest):
        place[key + 1] += place[key]
    ordered = np.empty(len(items), np.uint32)
    for item in items:
        ordered[place[keys[item]]] = item
        place[keys[item]] += 1
    return ordered
