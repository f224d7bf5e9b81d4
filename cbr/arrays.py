"""Names for the kinds of array that the packages pass around."""

import hashlib
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cbr.errors import InputError

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]
Case = int | np.int64  # A position, as a kernel holds it.

_A = TypeVar("_A", bound=np.ndarray)


def frozen(array: _A) -> _A:
    """Return the array, made read-only."""
    array.flags.writeable = False
    return array


def mask_of(positions: ArrayLike, size: int) -> Mask:
    """Return a mask that is true at the given positions."""
    mask = np.zeros(size, dtype=bool)
    mask[np.asarray(positions, dtype=np.int64)] = True
    return mask


def as_positions(given: ArrayLike, size: int) -> Ints:
    """Return a user's positions, one position or a mask as positions among ``size`` cases."""
    positions = np.atleast_1d(given)
    if positions.dtype == bool and positions.shape == (size,):
        return np.flatnonzero(positions)
    are_whole = positions.dtype.kind in "iu" or positions.size == 0
    if not (positions.ndim == 1 and are_whole and np.all((positions >= 0) & (positions < size))):
        raise InputError(
            f"Give a boolean mask of length {size}, or positions from 0 to {size - 1}."
        )
    return positions.astype(np.int64)


def as_mask(given: ArrayLike, size: int) -> Mask:
    """Return a user's mask or distinct positions as a mask."""
    positions = as_positions(given, size)
    mask = mask_of(positions, size)
    if mask.sum() < len(positions):
        raise InputError(
            "A position is given twice. If this is a mask of 0 and 1, make it boolean."
        )
    return mask


def sha256_of(*parts: Array | str) -> str:
    """Return a hash of the bytes of some arrays and texts."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode() if isinstance(part, str) else part.tobytes())
    return digest.hexdigest()
