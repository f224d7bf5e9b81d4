"""What a reviewer needs beside a suspect: which cases, and which of their attributes."""

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase

_SAMPLE = 500  # Cases of each class, to see where two classes differ.
_LEAST_AGREEMENT = 0.05  # Cohen's kappa between the labels of neighbours.


def nearest_of_class(
    cases: CaseBase, queries: Ints, codes: Ints, count: int
) -> list[dict[int, float]]:
    """Return, for each query, its nearest other cases of the class given, and their distances."""
    found: list[dict[int, float]] = [{} for _ in queries]
    for code in np.unique(codes):
        asking, members = np.flatnonzero(codes == code), np.flatnonzero(cases.codes == code)
        indices, distances = cases.neighbourhood.search(queries[asking], members, count)
        for at, others, apart in zip(asking, indices, distances, strict=True):
            is_case = others >= 0
            found[at] = dict(zip(others[is_case].tolist(), apart[is_case], strict=True))
    return found


def telling_attributes(cases: CaseBase, first: Ints, second: Ints, count: int) -> Ints:
    """Return the attributes with weight that best tell two sets of cases apart, in their order."""
    used = np.flatnonzero(cases.weights > 0)
    if len(used) <= count:
        return used
    first, second = first[:_SAMPLE], second[:_SAMPLE]
    values = cases.table.take(np.concatenate([first, second])).values
    signs = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    separations = [_separation(values[:, at], signs, cases.table.nominal[at]) for at in used]
    return np.sort(used[np.argsort(np.negative(separations), kind="stable")[:count]])


def _separation(column: Floats, signs: Floats, is_nominal: bool) -> float:
    """Return the total variation distance or, for numbers, Kolmogorov and Smirnov's."""
    by_value = np.bincount(np.unique(column, return_inverse=True)[1], signs)
    return np.abs(by_value).sum() / 2 if is_nominal else np.abs(by_value.cumsum()).max()


def neighbours_say_nothing(suspects: pd.DataFrame) -> bool:
    """Say whether, in an audit of classes, neighbours share a label hardly more than by chance."""
    pairs = suspects[["label", "neighbour_labels"]].explode("neighbour_labels")
    agreed = np.mean(pairs["label"] == pairs["neighbour_labels"])
    own, theirs = (each.value_counts(normalize=True).to_dict() for _, each in pairs.items())
    chance = sum(share * own[label] for label, share in theirs.items())
    return bool(agreed - chance < _LEAST_AGREEMENT * (1 - chance))
