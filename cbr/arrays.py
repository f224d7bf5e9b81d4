"""Names for the kinds of array that the packages pass around."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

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


def mask_of(positions: Any, size: int) -> Mask:
    """Return a mask that is true at the given positions."""
    mask = np.zeros(size, dtype=bool)
    mask[positions] = True
    return mask
