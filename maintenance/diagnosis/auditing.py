"""Finding wrong labels and duplicates, without deleting anything."""

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.cases.casebase import CaseBase, check_case_base
from cbr.checks.conflicts import conflicting_pairs
from cbr.checks.copies import check_within, default_within, identical, near_duplicates
from cbr.errors import InputError, whole_number
from cbr.evaluation.ordering import canonical_order
from cbr.solutions import WITH_SOLUTIONS
from maintenance.diagnosis.mislabelling import best_cut_off, label_scores
from maintenance.diagnosis.reasons import as_objects
from maintenance.diagnosis.texts import text_columns
from maintenance.usable import check_usable

_SHOWN = 5
_OUTLYING = 3.5  # Robust standard deviations (Iglewicz & Hoaglin 1993).


def audit(cases: CaseBase, random_state: int = 0) -> pd.DataFrame:
    """Rank the cases by how likely their label is to be wrong, the likeliest first.

    Returns
    -------
    row, score, flagged, suggested
        The position in the input; a score from 0 to 1; whether it reaches the cut-off, which is
        in ``attrs["cut_off"]``; and the likeliest other label, the neighbours' median target, or
        the most central of their solutions.
    id, label, neighbours, neighbour_labels
        The case, and the five nearest as evidence.
    duplicate, conflicting
        Whether another case has the same attributes, and whether one of those disagrees.
    text, nearest_text
        Only if the cases have texts: its own and its nearest neighbour's, shortened.
    """
    check_usable(cases, tasks=WITH_SOLUTIONS)
    seed = whole_number("random_state", random_state, 0)
    cases = cases.take(canonical_order(cases, seed))
    labels = cases.solutions.shown(cases.labels)
    if cases.solutions.is_averaged:
        (scores, suggested), cut_off = _outlying_targets(cases), 0.5
    elif cases.solutions.are_free_form:
        (scores, suggested), cut_off = _misfits(cases), 0.5
    else:
        scores, suspicions = label_scores(cases, seed)
        suggested, cut_off = cases.classes[suspicions.suggested], best_cut_off(scores)
    indices, groups = cases.neighbours(_SHOWN), identical(cases)
    table = pd.DataFrame(
        {
            "row": cases.rows,
            "score": scores,
            "flagged": scores >= cut_off,
            "suggested": suggested,
            "id": cases.ids,
            "label": labels,
            "neighbours": as_objects(cases.ids)[indices].tolist(),
            "neighbour_labels": as_objects(labels)[indices].tolist(),
            "duplicate": np.bincount(groups)[groups] > 1,
            "conflicting": _conflicting(cases, groups),
        }
        | text_columns(cases, text=np.arange(len(cases)), nearest_text=indices[:, 0])
    ).sort_values(["score", "row"], ascending=[False, True], ignore_index=True)
    table.attrs["cut_off"] = cut_off
    return table


def confusions(suspects: pd.DataFrame) -> pd.DataFrame:
    """List the pairs of classes that get confused, the commonest first, from an ``audit``.

    Returns
    -------
    label, suggested
        The label that some flagged cases have, and the class that they seem to be.
    cases, percent
        How many they are, and what percentage of all the cases with that label.
    """
    needed = {"label", "suggested", "flagged"}
    if not isinstance(suspects, pd.DataFrame) or not needed <= set(suspects.columns):
        raise InputError("Give the table that metacbr.audit(cases) returns.")
    sizes = suspects.groupby("label", sort=False)["flagged"].transform("size")
    flagged = suspects.assign(share=100 / sizes)[suspects["flagged"]]
    pairs = flagged.groupby(["label", "suggested"], sort=False, as_index=False)
    table = pairs.agg(cases=("share", "size"), percent=("share", "sum"))
    return table.sort_values(["cases", "percent"], ascending=False, ignore_index=True)


def duplicates(cases: CaseBase, within: float | None = None) -> pd.DataFrame:
    """List the groups of cases that are identical, or joined by steps of at most ``within``.

    ``within`` is a distance in the case base's metric. The default is 0.02 for embeddings under
    the cosine, and otherwise 0 unless some pairs are far closer than all others. The one used is
    in ``attrs["within"]``.

    Returns
    -------
    group, row, id, label
        The number of the group, and each of its cases.
    conflicting
        Whether the labels in the group disagree.
    identical
        Whether another case has the very same attributes.
    """
    check_case_base(cases)
    same = identical(cases)
    if within is None:
        within = default_within(cases)
        groups = near_duplicates(cases, within) if within else same
    else:
        groups = near_duplicates(cases, within)
    table = pd.DataFrame(
        {
            "group": groups,
            "row": cases.rows,
            "id": cases.ids,
            "label": cases.solutions.shown(cases.labels),
            "conflicting": _conflicting(cases, groups),
            "identical": np.bincount(same)[same] > 1,
        }
        | text_columns(cases, text=np.arange(len(cases)))
    )[np.bincount(groups)[groups] > 1]
    table = table.assign(group=pd.factorize(table["group"])[0])
    table = table.sort_values(["group", "row"], ignore_index=True)
    table.attrs["within"] = float(within)
    return table


def conflicts(cases: CaseBase, within: float | None = None) -> pd.DataFrame:
    """List the near-identical problems whose solutions disagree, the plainest conflicts first.

    A case is paired with the nearest one that is ``within`` some distance and disagrees with it, so
    every case in conflict is in some pair. ``within`` is as in ``duplicates``.

    Returns
    -------
    row, id, label, other_row, other_id, other_label
        The two cases and their solutions; and their ``text`` and ``other_text``, if they have any.
    distance, similarity
        How far apart the problems are, and how alike the solutions.
    """
    check_case_base(cases)
    if not cases.solutions.are_present:
        raise InputError("These cases have no solutions, so none conflict. Look for duplicates.")
    within = default_within(cases) if within is None else check_within(within)
    pairs = conflicting_pairs(cases, within)
    first, second = pairs["first"].to_numpy(), pairs["second"].to_numpy()
    about = {"row": cases.rows, "id": cases.ids, "label": cases.solutions.shown(cases.labels)}
    table = pd.DataFrame(
        {name: values[first] for name, values in about.items()}
        | {f"other_{name}": values[second] for name, values in about.items()}
        | {
            "distance": pairs["distance"].to_numpy(),
            "similarity": cases.solutions.similarity(cases.targets[first], cases.targets[second]),
        }
        | text_columns(cases, text=first, other_text=second)
    ).sort_values(["distance", "similarity", "row", "other_row"], ignore_index=True)
    table.attrs["within"] = within
    return table


def _conflicting(cases: CaseBase, groups: Ints) -> Mask:
    """Say whether any of each case's group disagrees with the one least like the group's first."""
    targets, solutions = cases.targets, cases.solutions
    to_first = pd.Series(solutions.similarity(targets, targets[groups]))
    least_like = to_first.groupby(groups).transform("idxmin").to_numpy()
    return np.bincount(groups, solutions.contradict(targets, targets[least_like]))[groups] > 0


def _misfits(cases: CaseBase) -> tuple[Floats, Array]:
    """Score how far each solution is from the likest of its neighbours', beyond what theirs are.

    The unit is the way from chance to the same, so a random solution among copies scores about 1.
    """
    solutions, indices = cases.solutions, cases.neighbours(2 * _SHOWN)
    central = solutions.combine(indices[:, :_SHOWN])
    own = solutions.losses(cases.targets[indices], cases.targets[:, None]).min(axis=1)
    usual = np.median(own[indices], axis=1)
    in_points = solutions.loss_weights(cases.targets) * len(cases) / 100
    return np.clip((own - usual) * in_points, 0, 1), solutions.shown(solutions.decode(central))


def _outlying_targets(cases: CaseBase) -> tuple[Floats, Floats]:
    """Score each target's distance from its neighbours' median, against the spread among them."""
    indices = cases.neighbours(2 * _SHOWN)
    expected = np.median(cases.targets[indices[:, :_SHOWN]], axis=1)
    errors = np.abs(cases.targets - expected)
    usual = np.median(errors) or errors.mean()
    spread = 1.4826 * np.maximum(np.median(errors[indices], axis=1), usual)
    return errors / np.maximum(errors + _OUTLYING * spread, 1e-300), expected
