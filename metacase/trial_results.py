"""How some candidates did on the same held-out cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from cbr.cases.split import Split
from cbr.evaluation import scoring
from cbr.evaluation.harm import Harm, beats_chance
from cbr.evaluation.held_out import HeldOut
from cbr.evaluation.scoring import ErrorCosts
from cbr.reasoners.reasoning import Answers
from metacase.candidates import Candidate, Maintained, as_index

# With fewer held-out cases than this, no estimate can tell one editor's loss from another's.
LEAST_EVIDENCE = 30
FIGURES = ["deleted", "accuracy", "loss", "error"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Run:
    """What one candidate made of one split."""

    split: Split  # Its base is under the candidate's similarity.
    maintained: Maintained
    answers: Answers  # To the held-out cases.


class TrialResults:
    """The ``runs`` of each candidate, beside those of the whole case base: one for each split.

    In a margin for doubt, each held-out case counts as ``worth`` cases.
    """

    def __init__(self, unedited: Sequence[Run], costs: ErrorCosts, worth: float = 1) -> None:
        self.unedited, self.worth = unedited, worth
        self.held_out = HeldOut.of([run.split for run in unedited], costs)
        self.runs: dict[Candidate, list[Run]] = {}
        self._harms: dict[Candidate, Harm] = {}

    def table(self) -> pd.DataFrame:
        """Return, by candidate: ``deleted``, ``accuracy``, ``loss`` and its standard ``error``."""
        before, after = losses_of(self.unedited), list(map(losses_of, self.runs.values()))
        figures = (
            [_mean_deleted(runs) for runs in self.runs.values()],
            [self.held_out.accuracy(each) for each in after],
            [self.held_out.loss(before, each) for each in after],
            np.sqrt(np.diag(self.covariance())),
        )
        columns = dict(zip(FIGURES, figures, strict=True))
        return pd.DataFrame(columns, as_index(self.runs), dtype=float)

    def covariance(self) -> Floats:
        """Return the covariance of the candidates' losses."""
        before, after = losses_of(self.unedited), list(map(losses_of, self.runs.values()))
        return self.held_out.covariance(np.reshape(after, (-1, len(before))) - before)

    def harm(self, candidate: Candidate) -> Harm:
        """Return what a candidate made worse."""
        if candidate not in self._harms:
            sides = _answers(self.unedited), _answers(self.runs[candidate])
            self._harms[candidate] = Harm.of(self.held_out, *sides)
        return self._harms[candidate]

    def can_show_harm(self, candidate: Candidate) -> bool:
        """Say whether a small loss would mean anything.

        It would not with few held-out cases, if a few extreme targets decide the score, or if
        there is nothing to lose or no answer.
        """
        if len(self.held_out) < LEAST_EVIDENCE or self._has_extremes:
            return False
        runs = self.runs[candidate]
        # If the whole case base can keep no promise, a part that seems to is likely to be lucky.
        if _are_silent(runs) or (_are_silent(self.unedited) and not candidate.is_tuned):
            return False
        return self.beats_chance or (candidate.may_learn_more and _beat_chance(runs))

    @cached_property
    def beats_chance(self) -> bool:
        """Whether the whole case base predicts anything."""
        return _beat_chance(self.unedited)

    @cached_property
    def _has_extremes(self) -> bool:
        solutions = [run.split.base.solutions for run in self.unedited]
        return any(len(each.extremes()) for each in solutions)


def losses_of(runs: Sequence[Run]) -> Floats:
    """Return each held-out case's loss."""
    return np.concatenate([run.answers.losses for run in runs])


def _answers(runs: Sequence[Run]) -> list[Answers]:
    return [run.answers for run in runs]


def _are_silent(runs: Sequence[Run]) -> bool:
    return all(each.matches and not each.matches.answered.any() for each in _answers(runs))


def _beat_chance(runs: Sequence[Run]) -> bool:
    return beats_chance(runs[0].split.base.solutions, _answers(runs))


def _mean_deleted(runs: Sequence[Run]) -> float:
    return float(np.mean([scoring.percent_deleted(run.maintained.edit.kept) for run in runs]))
