"""Finding wrong labels and duplicates, without deleting anything."""

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints
from cbr.casebase import CaseBase
from cbr.errors import whole_number
from cbr.ordering import canonical_order
from cbr.search.spanning import join
from cbr.targets import REGRESSION
from maintenance.diagnosis.mislabelling import best_cut_off, label_doubts
from maintenance.diagnosis.reasons import as_objects
from maintenance.usable import check_usable

_SHOWN = 5
_OUTLYING = 3.5  # Robust standard deviations (Iglewicz & Hoaglin 1993).


def audit(cases: CaseBase, random_state: int = 0) -> pd.DataFrame:
    """Rank the cases by how likely their label is to be wrong, the likeliest first.

    Returns
    -------
    row, score, flagged, suggested
        The position in the input; a score from 0 to 1; whether it reaches the cut-off, which is
        in ``attrs["cut_off"]``; and the likeliest other label, or the neighbours' median target.
    id, label, neighbours, neighbour_labels
        The case, and the five nearest as evidence.
    duplicate, conflicting
        Whether another case has the same attributes, and whether one of those disagrees.
    """
    check_usable(cases)
    cases = cases.take(canonical_order(cases, whole_number("random_state", random_state, 0)))
    labels = as_objects(cases.labels)
    if cases.task == REGRESSION:
        (scores, suggested), cut_off = _outlying_targets(cases), 0.5
    else:
        scores, suspicions = label_doubts(cases, random_state)
        suggested, cut_off = cases.classes[suspicions.suggested], best_cut_off(scores)
    near, groups = cases.neighbours(_SHOWN), _identical(cases)
    table = pd.DataFrame(
        {
            "row": cases.rows,
            "score": scores,
            "flagged": scores >= cut_off,
            "suggested": suggested,
            "id": cases.ids,
            "label": cases.labels,
            "neighbours": as_objects(cases.ids)[near].tolist(),
            "neighbour_labels": labels[near].tolist(),
            "duplicate": np.bincount(groups)[groups] > 1,
            "conflicting": _conflicting(cases, groups),
        }
    ).sort_values(["score", "row"], ascending=[False, True], ignore_index=True)
    table.attrs["cut_off"] = cut_off
    return table


def duplicates(cases: CaseBase) -> pd.DataFrame:
    """List the cases that share all their attributes with another.

    The columns are ``group``, ``row``, ``id``, ``label``, and whether the group is ``conflicting``.
    """
    groups = _identical(cases)
    about = {"group": groups, "row": cases.rows, "id": cases.ids, "label": cases.labels}
    table = pd.DataFrame(about | {"conflicting": _conflicting(cases, groups)})
    table = table[np.bincount(groups)[groups] > 1]
    table = table.assign(group=pd.factorize(table["group"])[0])
    return table.sort_values(["group", "row"], ignore_index=True)


def _identical(cases: CaseBase) -> Ints:
    """Number the cases alike if their values are the same, gaps too; or else their distance 0."""
    if cases.table.names:
        values = np.nan_to_num(cases.values, nan=np.inf) + 0.0  # Adding 0 turns -0 into 0.
        return pd.factorize(np.array([row.tobytes() for row in values], dtype=object))[0]
    near, lengths = cases.neighbourhood.graph(1)
    groups, touching = np.arange(len(cases)), np.flatnonzero(lengths == 0)
    join(groups, touching, near.ravel()[touching])
    return groups


def _conflicting(cases: CaseBase, groups: Ints) -> np.ndarray:
    targets = pd.Series(cases.targets).groupby(groups)
    return (targets.transform("max") - targets.transform("min") > cases.tolerance).to_numpy()


def _outlying_targets(cases: CaseBase) -> tuple[Floats, Floats]:
    """Score each target's distance from its neighbours' median, against the spread among them."""
    near = cases.neighbours(2 * _SHOWN)
    expected = np.median(cases.targets[near[:, :_SHOWN]], axis=1)
    errors = np.abs(cases.targets - expected)
    usual = np.median(errors) or errors.mean()
    spread = 1.4826 * np.maximum(np.median(errors[near], axis=1), usual)
    return errors / np.maximum(errors + _OUTLYING * spread, 1e-300), expected
