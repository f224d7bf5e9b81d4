"""The splits on which editors and selectors are scored, and runs without their evidence."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.evaluation import scoring
from cbr.reasoners.reasoning import Reasoner
from cbr.solutions import CLASSIFICATION
from maintenance.editor import Editor
from metacase.base.metacases import MetaCaseBase
from metacase.candidates import NO_EDITING, Candidate, candidates_of
from metacase.cycle import choose_and_edit, chooser_for
from metacase.options import Options
from metacase.retain.datasets import DataSet, shuffled_rows

MOST_ROWS, SPLITS = 1000, 3

Figures = tuple[float, float]  # Deleted and accuracy, in percent.


def yardstick_splits(cases: CaseBase, seed: int, count: int = SPLITS) -> Iterator[Split]:
    """Shuffle with some seeds in a row, cut to 1,000 cases, and hold out the last 40%."""
    for each in range(seed, seed + count):
        rows = shuffled_rows(len(cases), each, MOST_ROWS)
        yield Split.of(cases, *np.split(rows, [int(0.6 * len(rows))]))


def without_its_family(meta: MetaCaseBase, dataset: DataSet) -> MetaCaseBase:
    """Return the meta-cases to which a data set is new."""
    return meta.where(lambda case: case.family != dataset.family)


def reported_half(sets: Iterable[DataSet]) -> list[str]:
    """Return the data sets of every second family. Constants are set on the others."""
    sets = list(sets)
    families = sorted({each.family for each in sets})[1::2]
    return [each.name for each in sets if each.family in families]


def bare_editors(names: Iterable[str], seed: int) -> dict[str, Editor]:
    """Return editors for 3-NN by the names that they were given."""
    candidates = candidates_of(names, CLASSIFICATION, Candidate(editor=NO_EDITING))
    return {str(candidate): candidate.build(seed) for candidate in candidates}


def kept_by_maintain(cases: CaseBase, **options: Any) -> Mask:
    """Return what ``maintain`` would keep, without the cost of its evidence."""
    return choose_and_edit(cases, Options(**options))[2].kept


class Choices:
    """Several ways to choose on one split's base, which share their trials and edits."""

    def __init__(self, split: Split, **options: Any) -> None:
        self._split = split
        self.chooser, _ = chooser_for(split.base, Options(**options))
        self._training = self.chooser.scheme.splitter.for_choice()
        self.shortlist, self.advice = self.chooser.shortlist(self._training)

    def as_maintain(self) -> Figures:
        """Return the held-out figures of what ``maintain`` delivers."""
        return self.always(*self.chooser.choose(self._training).preferences)

    def among(self, shortlist: list[Candidate]) -> Figures:
        """As ``as_maintain``, with another shortlist and nothing from retrieval."""
        return self.always(*self.chooser.among(shortlist, self._training, None).preferences)

    def always(self, *candidates: Candidate) -> Figures:
        """Return the held-out figures of the first candidate that works."""
        made = self.chooser.trials.first_that_works(candidates, self.chooser.scheme.cases)
        split = Split(made.cases, self._split.held_out)
        figures = figures_of(split, made.edit.kept, made.candidate.reasoner)
        return figures["deleted"], figures["accuracy"]


def figures_of(split: Split, kept: Mask, reasoner: Reasoner) -> dict[str, float]:
    """Return the percentage deleted, and the plain and balanced accuracy of what is kept."""
    return scoring.score_of(split, kept, reasoner.answers(split, kept))
