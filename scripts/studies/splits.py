"""The splits on which editors and selectors are scored."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cbr.arrays import Mask
from cbr.casebase import CaseBase, Split
from cbr.targets import CLASSIFICATION
from maintenance.editor import Editor
from metacase.candidates import NO_EDITING, Candidate, candidates_of
from metacase.cycle import choose_and_edit
from metacase.options import Options
from metacase.retain.datasets import shuffled_rows

MOST_ROWS, SPLITS = 1000, 3


def yardstick_splits(cases: CaseBase, seed: int) -> Iterator[Split]:
    """Shuffle with three seeds in a row, cut to 1,000 cases, and hold out the last 40%."""
    for each in range(seed, seed + SPLITS):
        rows = shuffled_rows(len(cases), each, MOST_ROWS)
        yield cases.split(*np.split(rows, [int(0.6 * len(rows))]))


def bare_editors(names: Iterable[str], seed: int) -> dict[str, Editor]:
    """Return editors for 3-NN by the names that they were given."""
    candidates = candidates_of(names, CLASSIFICATION, Candidate(editor=NO_EDITING))
    return {str(candidate): candidate.build(seed) for candidate in candidates}


def kept_by_maintain(cases: CaseBase, **options: Any) -> Mask:
    """Return what ``maintain`` would keep, without the cost of its evidence."""
    return choose_and_edit(cases, Options(**options))[2].kept
