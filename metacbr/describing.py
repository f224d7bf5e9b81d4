"""``describe``: complexity measures in plain words, set against the known case bases."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

import complexity
from cbr.cases.casebase import CaseBase
from cbr.solutions import CLASSIFICATION, REGRESSION, SOLUTIONS
from metacase.base.metacases import MetaCaseBase
from metacase.base.store import shipped

_TYPICAL = (25, 75)  # Ranks.
_FEW_PER_ATTRIBUTE = 5

_MEANINGS = {
    CLASSIFICATION: {
        "F1": "How well the best single attribute separates the classes",
        "F2'": "How much the classes share the same values, on all attributes",
        "F3'": "The share of cases that the best attribute places on its own",
        "F4'": "The share of cases that the attributes place, taken in turn",
        "N1'": "The share of cases that lie on a border between classes",
        "N2": "How far a case is from its own class, against the nearest other",
        "N3": "The share of cases whose nearest neighbour has another label",
        "L1": "How far the classes are from being split by a flat boundary",
        "L2": "The share of cases that a flat boundary gets wrong",
        "C1": "How mixed the labels are among a case's three nearest neighbours",
        "C2": "The same, with distant neighbours counting for less",
        "N5": "The length of the borders, times how close the classes come",
        "L3": "How often a flat boundary fails between two cases of a class",
        "N4": "How often the nearest neighbour fails between two cases of a class",
        "T1": "The share of cases needed to cover each class with balls",
        "T2": "How many cases there are for each attribute",
        "T3": "How much of the problem space the groups of similar cases cover",
    },
    SOLUTIONS: {
        "alignment": "How like a case's solution those of its nearest neighbours are",
        "cohesion": "How far the cases with a like problem are those with a like solution",
        "correlation_alignment": "How closely the similarity of solutions follows that of problems",
        "C1": "The share of a case's nearest neighbours whose solution is not close to its own",
    },
    REGRESSION: {
        "C1": "How closely the best attribute follows the target",
        "C2": "How closely the average attribute follows the target",
        "C3": "The share of cases to drop before one attribute follows the target closely",
        "C4": "The share of cases that no single attribute's straight line explains",
        "L1": "The typical error of a linear fit",
        "L2": "The squared error of a linear fit",
        "L3": "The error of a linear fit between cases",
        "S1": "How much the target jumps between neighbouring cases",
        "S2": "How far apart the cases with similar targets are",
        "S3": "The error of predicting from the nearest case",
        "S4": "The error of predicting from the nearest case, between cases",
        "T2": "How many cases there are for each attribute",
    },
}


def describe(
    cases: CaseBase,
    measures: Iterable[str] | str | None = None,
    random_state: int = 0,
    *,
    overlap: str = "interval",
    thresholds: tuple[float, float] = (0.8, 0.9),
    by_case: bool = False,
) -> pd.DataFrame:
    """Return complexity measures, what each means, and how it ranks among known case bases.

    Parameters
    ----------
    measures
        Keys, or ``"all"``. The default is the 17 of Bridge's talk, or the 12 for regression.
    overlap
        For F2', F3' and F4': a class claims the ``"interval"`` between its extremes, or only
        the values that it has (``"shared"``).
    thresholds
        For cohesion: the least similarity of similar problems, and of similar solutions.
    by_case
        Return instead a row for each case: its ``row`` and ``id``, its ``nearest_distance`` and,
        if there are solutions, its ``alignment`` and ``complexity``.

    Returns
    -------
    value, note
        An undefined value is NaN, and its note says why. So is a plug-in's that fails, unless it
        was asked for alone.
    name, meaning, task, range, harder
        What the measure is, and whether a higher or a lower value is the harder.
    rank, verdict
        The percentage of the shipped meta-cases with a lower value, and the same in words. The
        rank is NaN if they lack the measure.

    ``attrs`` has the ``summary``, a few sentences on what the measures imply; the ``metric``; and
    ``warnings`` of plug-ins that did not load.
    """
    if by_case:
        return complexity.describe_each(cases)
    table = complexity.describe(
        cases, measures, random_state, overlap=overlap, thresholds=thresholds
    )
    known = shipped(cases.task) if cases.solutions.are_scalar else MetaCaseBase()
    table = explained(table, known)
    table.attrs["summary"] = list(_implications(table, cases))
    return table


def explained(measures: pd.DataFrame, known: MetaCaseBase) -> pd.DataFrame:
    """Add each measure's ``meaning``, its ``rank`` among some meta-cases, and a ``verdict``."""
    meanings, ranks, verdicts = [], [], []
    for key, measure in measures.iterrows():
        others = known.features.get(key, pd.Series()).dropna()
        value, rank = measure["value"], np.nan
        if len(others) and not np.isnan(value):
            rank = 100 * (np.mean(others < value) + np.mean(others <= value)) / 2
        meanings.append(_MEANINGS.get(measure["task"], {}).get(str(key), measure["name"]))
        ranks.append(rank)
        verdicts.append(_verdict(rank, measure["harder"]))
    return measures.assign(meaning=meanings, rank=ranks, verdict=verdicts)


def _verdict(rank: float, harder: str) -> str:
    if np.isnan(rank):
        return ""
    if _TYPICAL[0] <= rank <= _TYPICAL[1]:
        return "typical"
    is_high = rank > _TYPICAL[1]
    if harder == "neither":
        return "higher than most" if is_high else "lower than most"
    return "harder than most" if is_high == (harder == "higher") else "easier than most"


def _implications(table: pd.DataFrame, cases: CaseBase) -> Iterator[str]:
    """Yield how well neighbours agree, what follows for editing, and what follows for tuning."""
    key = "N3" if cases.solutions.has_classes else "S3"
    if key not in table.index or np.isnan(table["rank"][key]):
        return
    error, rank = table["value"][key], table["rank"][key]
    more = f"more than in {rank:.0f}%" if rank > 50 else f"less than in {100 - rank:.0f}%"
    if cases.solutions.has_classes:
        yield (
            f"{error:.1%} of the cases differ in label from their nearest neighbour, which is "
            f"{more} of the known case bases."
        )
    else:
        yield f"The error of predicting from the nearest case is {more} of the known case bases."
    if rank < _TYPICAL[0]:
        yield (
            "So most cases repeat what their neighbours say, and there is little noise to remove: "
            "editing can save space, but is unlikely to raise accuracy."
        )
    elif rank > _TYPICAL[1]:
        yield (
            "So there is much overlap or noise: editing may raise accuracy, but can easily lose "
            "what is rare, and `audit` may find wrong labels."
        )
    else:
        yield (
            "So there are both redundant cases, whose removal saves space, and noisy ones, whose "
            "removal may raise accuracy."
        )
    if table["value"].get("T2", np.inf) < _FEW_PER_ATTRIBUTE:
        yield (
            "There are few cases for each attribute, so distances may say little: try `maintain "
            "--tune`."
        )
