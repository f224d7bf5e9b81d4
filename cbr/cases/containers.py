"""Taking rows from whatever the user holds cases in."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from cbr.arrays import Array, Ints

# An array, a list, a pandas or polars object, a sparse matrix or a mapping. They share no type.
Rows: TypeAlias = Any


def take_rows(data: Rows, positions: Ints) -> Rows:
    """Return these rows in the same kind of container."""
    from scipy.sparse import issparse
    from sklearn.utils import _safe_indexing  # Documented, despite its name.

    if issparse(data):  # Not every sparse format can be indexed.
        return data.tocsr()[positions].asformat(data.format)
    if isinstance(data, Mapping):  # CBRkit's case bases.
        items = list(data.items())
        return dict(items[position] for position in positions)
    return _safe_indexing(data if hasattr(data, "__getitem__") else np.asarray(data), positions)


def keys_of(data: Rows) -> Array | None:
    """Return the keys of a mapping of cases. One format of sparse matrix is a mapping too."""
    if isinstance(data, Mapping) and not hasattr(data, "toarray"):
        return np.fromiter(data, dtype=object, count=len(data))
    return None
