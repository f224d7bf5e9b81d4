"""Each default measure in plain words, set against the case bases that the meta-case base knows."""

from typing import Any

import numpy as np

from cbr.solutions import CLASSIFICATION, REGRESSION
from complexity import describe
from metacase.result import Result
from metacase.retrieve.features import sample_of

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


def measures_in_words(result: Result) -> list[dict[str, Any]]:
    """Return each measure's meaning and value, the known range, and its place in that range."""
    seed, rows = result.options["random_state"], []
    for key, measure in describe(sample_of(result.cases, seed), random_state=seed).iterrows():
        known = result.meta.features.reindex(columns=[key])[key].dropna().to_numpy()
        value, row = (
            measure["value"],
            {"key": key, "meaning": _MEANINGS[result.cases.task][str(key)]},
        )
        rows.append(row | {"value": f"{value:.3g}", "place": None, "verdict": "nothing to compare"})
        if np.isnan(value):
            rows[-1] |= {"value": "", "verdict": measure["note"]}
        elif len(known):
            place = 100 * (np.mean(known < value) + np.mean(known <= value)) / 2
            hardness = 100 - place if measure["harder"] == "lower" else place
            more, less = (
                ("higher", "lower") if measure["harder"] == "neither" else ("harder", "easier")
            )
            verdict = f"{more} than most" if hardness > 75 else f"{less} than most"
            rows[-1] |= {
                "place": place,
                "low": f"{known.min():.2g}",
                "high": f"{known.max():.3g}",
                "verdict": "typical" if 25 <= hardness <= 75 else verdict,
            }
    return rows
