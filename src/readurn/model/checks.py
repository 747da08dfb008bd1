"""Checks on the numbers that callers pass in. Each returns the one form that kernels take."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from readurn.runtime.errors import InputError

Vector = NDArray[np.float64]

MAX_READS = 2**53  # Past this, float64 no longer counts single reads.
_NUMBER = int, float, np.integer, np.floating


def _vector(values: ArrayLike, name: str, size: int | None) -> Vector:
    try:
        vector = np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers: {error}") from None
    if vector.ndim != 1 or size not in (None, len(vector)):
        wanted = "a vector" if size is None else f"a vector of {size} numbers"
        raise InputError(f"{name} must be {wanted}; its shape is {vector.shape}")
    return vector


def amounts(values: ArrayLike, name: str, size: int | None = None, zero: bool = True) -> Vector:
    """A contiguous float64 vector of finite numbers from 0 up. It may be `values` itself."""
    vector, lowest = _vector(values, name, size), 0.0 if zero else sys.float_info.min
    if len(vector) and not (vector.min() >= lowest and vector.max() < np.inf):
        place = int(np.argmin((vector >= lowest) & (vector < np.inf)))
        rule = "0 or more" if zero else "above 0"
        raise InputError(f"{name}[{place}] is {vector[place]}; each must be finite and {rule}")
    return vector


def shares(values: ArrayLike, name: str, size: int | None = None) -> Vector:
    """A new vector, in proportion to `values`, that sums to 1."""
    vector = _vector(values, name, size)
    # An argmin is the quickest test of a short vector, and it finds a NaN too.
    total = np.add.reduce(vector) if len(vector) and vector[vector.argmin()] >= 0 else 0.0
    if not 0 < total < np.inf:
        amounts(vector, name)
        raise InputError(f"{name} sums to {total}; the sum must be finite and above 0")
    return vector / total


def whole_counts(values: ArrayLike, name: str) -> NDArray[np.int64]:
    """A contiguous int64 vector of whole numbers from 0 up. It may be `values` itself."""
    vector = amounts(values, name)
    if vector.sum() > MAX_READS:
        raise InputError(f"{name} add up to more than the limit of {MAX_READS:.3g}")
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
        return np.ascontiguousarray(values, np.int64)
    whole = vector.astype(np.int64)
    if (fractional := np.flatnonzero(whole != vector)).size:
        raise InputError(f"{name}[{fractional[0]}] is {vector[fractional[0]]}; each must be whole")
    return whole


def fraction(value: Any, name: str, ends: bool = True) -> float:
    """`value` as a float between 0 and 1, with or without those `ends`."""
    if not (isinstance(value, _NUMBER) and (0 <= value <= 1 if ends else 0 < value < 1)):
        raise InputError(f"{name} must lie between 0 and 1, such as 0.8; got {value!r}")
    return float(value)


def whole_number(value: Any, name: str, lowest: int = 0, highest: float = np.inf) -> int:
    """`value` as an int, which 1e6 is and 2.5 is not."""
    is_number = isinstance(value, _NUMBER)
    if not (is_number and lowest <= value <= highest and float(value).is_integer()):
        bounds = f"from {lowest} up" if highest == np.inf else f"from {lowest} to {highest:,.0f}"
        raise InputError(f"{name} must be a whole number {bounds}; got {value!r}")
    return int(value)


def one_of(value: Any, name: str, choices: Collection[Any]) -> None:
    if value not in choices:
        listed = ", ".join(str(choice) for choice in choices if choice is not None)
        raise InputError(f"{name} must be one of {listed}; got {value!r}")


def positive_number(value: Any, name: str) -> float:
    """`value` as a finite float above 0."""
    if not (isinstance(value, _NUMBER) and 0 < value < np.inf):
        raise InputError(f"{name} must be a number above 0; got {value!r}")
    return float(value)


def generator(seed: int) -> np.random.Generator:
    """NumPy's generator for a seed from 0 up."""
    return np.random.default_rng(whole_number(seed, "seed"))


def output_vector(out: NDArray[Any] | None, size: int, dtype: Any = np.float64) -> NDArray[Any]:
    """`out`, if a kernel can fill it, or a new vector."""
    if out is None:
        return np.empty(size, dtype)
    fits = isinstance(out, np.ndarray) and out.shape == (size,) and out.dtype == dtype
    if not (fits and out.flags.c_contiguous and out.flags.writeable):
        raise InputError(f"out must be a writable, contiguous {np.dtype(dtype)} vector of {size}")
    return out


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """`array`, which nothing else holds, made read-only."""
    array.flags.writeable = False
    return array
