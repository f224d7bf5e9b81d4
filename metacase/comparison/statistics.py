"""Tests on a table of scores by data set and editor, in which higher is better and none is missing.

The distributions are SciPy's.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from cbr.arrays import Floats

ALPHA = 0.05
DIGITS = 9  # Scores that agree this far differ only by the order of their sums.
_MOST_FOR_EXACT = 50  # Differences other than 0. SciPy has the same limit.
_PAIR_COLUMNS = ["better", "worse", "wins", "ties", "losses", "difference"]


class Friedman(NamedTuple):
    """Friedman's chi-squared, corrected for ties. It needs three editors and two data sets."""

    statistic: float
    p: float


def mean_ranks(scores: pd.DataFrame) -> pd.Series:
    """Return each editor's mean rank, best first. The best is 1, and ties share their places."""
    return scores.rank(axis=1, ascending=False).mean().sort_values(kind="stable").rename("rank")


def friedman(scores: pd.DataFrame) -> Friedman:
    """Test whether all the editors rank alike."""
    if len(scores) < 2 or len(scores.columns) < 3:
        return Friedman(math.nan, math.nan)
    if (scores.nunique(axis=1) == 1).all():
        return Friedman(0.0, 1.0)
    test = stats.friedmanchisquare(*scores.to_numpy().T)
    return Friedman(float(test.statistic), float(test.pvalue))


def critical_difference(scores: pd.DataFrame) -> float:
    """Return the gap in mean rank past which Nemenyi's test tells two editors apart."""
    if len(scores) < 2 or len(scores.columns) < 3:
        return math.nan
    gap = stats.studentized_range.ppf(1 - ALPHA, len(scores.columns), np.inf) * _rank_error(scores)
    return float(gap)


def _rank_error(scores: pd.DataFrame) -> float:
    datasets, editors = scores.shape
    return math.sqrt(editors * (editors + 1) / (12 * datasets))


def pairs(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each pair of editors, the better ranked first, with the p of each post-hoc test."""
    ranks, rows, gaps, p = mean_ranks(scores), [], [], []
    for better, worse in combinations(ranks.index if len(scores) else [], 2):
        lead = (scores[better] - scores[worse]).round(DIGITS).to_numpy()
        tally = (lead > 0).sum(), (lead == 0).sum(), (lead < 0).sum()
        rows.append((better, worse, *tally, lead.mean()))
        gaps.append(ranks[worse] - ranks[better])
        p.append(_wilcoxon(lead))
    table = pd.DataFrame(rows, columns=_PAIR_COLUMNS)
    table[["wilcoxon_p", "holm_p", "nemenyi_p"]] = np.nan
    if rows and len(scores) > 1:
        table["wilcoxon_p"], table["holm_p"] = p, holm(np.array(p))
    if len(ranks) > 2 and len(scores) > 1:
        ranges = np.array(gaps) / _rank_error(scores)
        table["nemenyi_p"] = stats.studentized_range.sf(ranges, len(ranks), np.inf)
    return table


def holm(p: Floats) -> Floats:
    """Return some p-values with Holm's correction for their number."""
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)


def _wilcoxon(differences: Floats) -> float:
    """Return the two-sided p of the signed-rank test, which leaves out differences of 0."""
    nonzero = differences[differences != 0]
    if len(nonzero) > _MOST_FOR_EXACT:
        return float(stats.wilcoxon(nonzero).pvalue)
    # With tied ranks SciPy is approximate, or takes seconds. Twice a rank is a whole number.
    ranks = (2 * stats.rankdata(np.abs(nonzero))).astype(int)
    chances = np.ones(1)  # Of each sum of the ranks that get a plus, when signs are at random.
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    smaller_sum = min(ranks[nonzero > 0].sum(), ranks[nonzero < 0].sum())
    return min(2 * float(chances[: smaller_sum + 1].sum()), 1.0)


def groups(scores: pd.DataFrame) -> list[list[str]]:
    """Return the longest runs of editors, in order of rank, that the tests cannot tell apart.

    That is all of them unless Friedman's test rejects. For two editors, Wilcoxon's test decides.
    """
    ranks = mean_ranks(scores)
    names = list(ranks.index)
    if len(names) < 2 or len(scores) < 2:
        return []
    if len(names) == 2:
        return [] if pairs(scores)["wilcoxon_p"].item() < ALPHA else [names]
    if friedman(scores).p >= ALPHA:
        return [names]
    ends = np.searchsorted(ranks, ranks + critical_difference(scores), side="right")
    is_longest = np.diff(ends, prepend=0) > 0
    runs = [names[start:end] for start, end in enumerate(ends) if is_longest[start]]
    return [run for run in runs if len(run) > 1]


def on_pareto_front(points: pd.DataFrame) -> pd.Series:
    """Say which rows no other beats in one column while it matches them in the rest."""
    values = points.to_numpy()
    matches = (values[:, None] >= values).all(axis=2)
    return pd.Series(~(matches & ~matches.T).any(axis=0), index=points.index)
