"""Sorting, summing and grouping by whole-number keys."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from readurn.runtime.jit import Indices, Integers, OutFloats, OutIndices, kernel, signed


def sum_by(keys: NDArray[np.integer], values: ArrayLike, size: int) -> OutFloats:
    """The sum of the values of each key from 0 up to `size`."""
    return np.bincount(keys, values, size).astype(np.float64, copy=False)


def membership(keys: NDArray[np.integer], size: int) -> Any:
    """A sparse 0/1 matrix with a row a key and a column an item. A negative key is in no row."""
    from scipy.sparse import csr_array

    items = np.flatnonzero(keys >= 0)
    return csr_array((np.ones(len(items)), (keys[items], items)), shape=(size, len(keys)))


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


def distinct_rows(*columns: NDArray[np.integer]) -> tuple[OutIndices, OutIndices]:
    """The first row of each distinct tuple of values, and each row's place in that list."""
    return _distinct_rows(np.stack(columns, axis=1, dtype=np.int64).ravel(), len(columns))


@kernel
def _distinct_rows(values: Integers, width: int) -> tuple[OutIndices, OutIndices]:
    rows, bits = len(values) // width, 4
    while 1 << bits < 2 * rows:
        bits += 1
    table = np.zeros(1 << bits, np.uint32)  # A place plus one.
    first, place = np.empty(rows, np.uint32), np.empty(rows, np.uint32)
    found = 0
    for row in range(rows):
        mixed = 0
        for column in range(width):
            mixed = (mixed ^ (mixed >> 29) ^ values[row * width + column]) * 0x1E3779B97F4A7C15
        slot, same = (mixed >> (64 - bits)) - 1, False
        while not same:
            slot = (slot + 1) & (len(table) - 1)
            if not table[slot]:
                first[found], table[slot] = row, found + 1
                found += 1
            other, same = signed(first[table[slot] - 1]), True
            for column in range(width):
                same &= values[other * width + column] == values[row * width + column]
        place[row] = table[slot] - 1
    return first[:found], place
