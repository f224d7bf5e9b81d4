"""The splits on which editors and selectors are scored."""

from collections.abc import Iterator

import numpy as np

from cbr.casebase import CaseBase, Split
from metacase.datasets import shuffled_rows

MOST_ROWS, SPLITS = 1000, 3


def yardstick_splits(cases: CaseBase, seed: int) -> Iterator[Split]:
    """Shuffle with three seeds in a row, cut to 1,000 cases, and hold out the last 40%."""
    for each in range(seed, seed + SPLITS):
        rows = shuffled_rows(len(cases), each, MOST_ROWS)
        yield cases.split(*np.split(rows, [int(0.6 * len(rows))]))
