"""Paired comparisons over data sets. Every test is SciPy's."""

import numpy as np
import pandas as pd
from scipy import stats


def compare(scores: pd.DataFrame, against: str, sign_test: bool = False) -> pd.DataFrame:
    """Return each column's mean, and its wins, losses and two-sided p against one column.

    Higher is better. The test is Wilcoxon's signed ranks, or else the sign test.
    """
    rows = {}
    for name, column in scores.items():
        differences = (column - scores[against]).round(9).dropna()
        wins, losses, p = int((differences > 0).sum()), int((differences < 0).sum()), np.nan
        if wins + losses:
            test = (
                stats.binomtest(wins, wins + losses) if sign_test else stats.wilcoxon(differences)
            )
            p = test.pvalue
        rows[name] = {"mean": column.mean(), "wins": wins, "losses": losses, "p": p}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def friedman_nemenyi(errors: pd.DataFrame) -> tuple[float, pd.Series, pd.DataFrame]:
    """Return Friedman's p, each column's mean rank (1 is lowest), and Nemenyi's p for each pair."""
    blocks, count = errors.shape
    ranks = errors.rank(axis=1).mean()
    gaps = np.abs(ranks.to_numpy()[:, None] - ranks.to_numpy())
    pairs = stats.studentized_range.sf(
        gaps / np.sqrt(count * (count + 1) / 12 / blocks), count, np.inf
    )
    p = float(stats.friedmanchisquare(*errors.to_numpy().T).pvalue) if gaps.any() else 1.0
    return p, ranks, pd.DataFrame(pairs, errors.columns, errors.columns)
