"""Why each deleted case went. Reasons come from the result alone, so they hold for any editor."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, whole_number
from maintenance.diagnosis.texts import text_columns

NOISE, REDUNDANT, SACRIFICED = "noise", "redundant", "sacrificed"


class _Verdict(NamedTuple):
    """What some neighbours make of one case."""

    voters: list[Any]  # Ids, nearest first.
    backers: list[Any]  # The voters for the answer; for regression, all of them.
    answer: Any
    right: bool
    tied: bool  # The case's own label had as many votes as the answer.
    identical: bool  # Every backer is at distance 0.
    distance: float  # To the nearest voter.


def explain(cases: CaseBase, kept_mask: Any, k: int = 3, steps: Any = None) -> pd.DataFrame:
    """Return one row for each deleted case, in the order of the input.

    ``steps`` names, for each of ``cases``, the step that deleted it. The cost is one search of
    the kept cases for each deleted one, given the neighbour graph.

    Returns
    -------
    row, id, label, step
        The case's position in the input, its id and label, and its step or "".
    reason
        ``"noise"`` if its k nearest cases in the whole case base get it wrong. Otherwise
        ``"redundant"`` if the kept cases get it right, and ``"sacrificed"`` if they do not.
    outvoted_by, outvoted_for
        For noise, the neighbours that vote for the winning label, and that label. For regression,
        all k neighbours and their mean.
    decided_by, decided_as, solved
        The k nearest kept cases, their answer, and whether it is right.
    explanation
        All this in a sentence.
    text, kept_text
        Only if the cases have texts: its own and the nearest kept case's, shortened.
    """
    k, kept = whole_number("k", k), np.asarray(kept_mask)
    if kept.dtype != bool or kept.shape != (len(cases),):
        raise InputError(f"Give the kept cases as a boolean mask of length {len(cases)}.")
    steps = np.full(len(cases), "") if steps is None else np.asarray(steps)
    if steps.shape != kept.shape:
        raise InputError(f"Give one step name for each of the {len(cases)} cases.")
    gone = np.flatnonzero(~kept)
    gone = gone[np.argsort(cases.rows[gone])]
    indices, distances = cases.neighbourhood.graph(k)
    among_kept = cases.neighbourhood.search(gone, np.flatnonzero(kept), min(k, int(kept.sum())))
    return _table(cases, gone, steps, (indices[gone], distances[gone]), among_kept)


def explain_some(cases: CaseBase, kept: Mask, gone: Ints, k: int, steps: Array) -> pd.DataFrame:
    """As ``explain``, for a few deleted cases of very many. It builds no neighbour graph."""
    queries, members = cases.take(gone).as_queries(), np.flatnonzero(kept)
    indices, distances = cases.retrieve_values(queries, k + 1)
    others = np.argsort(indices == gone[:, None], axis=1, kind="stable")[:, :-1]
    among_all = np.take_along_axis(indices, others, 1), np.take_along_axis(distances, others, 1)
    indices, distances = cases.subset(kept).retrieve_values(queries, k)
    return _table(cases, gone, steps, among_all, (members[indices], distances))


def _table(
    cases: CaseBase,
    gone: Ints,
    steps: Array,
    among_all: tuple[Ints, Floats],
    among_kept: tuple[Ints, Floats],
) -> pd.DataFrame:
    before = list(_verdicts(cases, gone, *among_all))
    indices, distances = among_kept
    after = list(_verdicts(cases, gone, indices, distances))
    nearest_kept = indices[:, 0] if indices.size else np.full(len(gone), -1)
    reasons = [_reason(*both) for both in zip(before, after, strict=True)]
    objections = [each if why == NOISE else None for each, why in zip(before, reasons, strict=True)]
    answers = np.float64 if cases.solutions.is_averaged else object
    sentences = map(_wording(cases), as_objects(cases.labels[gone]), objections, after)
    return pd.DataFrame(
        {
            "row": cases.rows[gone],
            "id": cases.ids[gone],
            "label": cases.solutions.shown(cases.labels[gone]),
            "reason": pd.Series(reasons, dtype=str),
            "step": pd.Series(steps[gone], dtype=str),
            "outvoted_by": pd.Series([x.backers if x else [] for x in objections], dtype=object),
            "outvoted_for": pd.Series([x.answer if x else None for x in objections], dtype=answers),
            "decided_by": pd.Series([each.voters for each in after], dtype=object),
            "decided_as": pd.Series([each.answer for each in after], dtype=answers),
            "solved": np.array([each.right for each in after], dtype=bool),
            "explanation": pd.Series(sentences, dtype=str),
        }
        | text_columns(cases, text=gone, kept_text=nearest_kept)
    )


def as_objects(values: Array) -> Array:
    """Return ids or labels as Python objects. Numpy alone would turn dates into integers."""
    return pd.Series(values, dtype=values.dtype if values.dtype == object else None).to_numpy(
        object
    )


def _verdicts(
    cases: CaseBase, judged: Ints, indices: Ints, distances: Floats
) -> Iterator[_Verdict]:
    if indices.shape[1] == 0:
        return iter([_Verdict([], [], None, False, False, False, np.inf) for _ in judged])
    predicted = cases.predictions(indices)
    backing, tied = np.ones(indices.shape, dtype=bool), np.zeros(len(judged), dtype=bool)
    if cases.solutions.has_classes:
        backing = cases.codes[indices] == predicted[:, None]
        tied = backing.sum(axis=1) == (cases.codes[indices] == cases.codes[judged, None]).sum(
            axis=1
        )
    voters = as_objects(cases.ids)[indices]
    return map(
        _Verdict,
        voters.tolist(),
        (ids[backs].tolist() for ids, backs in zip(voters, backing, strict=True)),
        as_objects(cases.solutions.shown(cases.solutions.decode(predicted))).tolist(),
        cases.agree(predicted, cases.targets[judged]).tolist(),
        tied.tolist(),
        np.all((distances == 0) | ~backing, axis=1).tolist(),
        distances[:, 0].tolist(),
    )


def _reason(before: _Verdict, after: _Verdict) -> str:
    if before.voters and not before.right:
        return NOISE
    return REDUNDANT if after.right else SACRIFICED


def _wording(cases: CaseBase) -> Callable[[Any, _Verdict | None, _Verdict], str]:
    if not cases.solutions.are_scalar:
        return _about_solution if cases.solutions.are_present else _about_stand_in
    return _about_number if cases.solutions.is_averaged else _about_class


def _about_stand_in(label: None, objection: _Verdict | None, after: _Verdict) -> str:
    if not after.voters:
        return "Sacrificed: no case is kept to stand in for it."
    stand_in, distance = after.voters[0], after.distance
    return f"Redundant: kept case {stand_in} stands in for it, at a distance of {distance:.3g}."


def _about_solution(solution: Any, objection: _Verdict | None, after: _Verdict) -> str:
    """A solution may be a page of text or a vector, so the table's columns show it."""
    how = "close to" if after.right else "unlike"
    outcome = "no case is kept to decide it"
    if after.voters:
        outcome = f"the solution proposed by kept {_listed('case', after.voters)} is {how} its own"
    if objection is None:
        return _without_objection(after, outcome)
    return f"Noise: its solution does not fit {_neighbours(objection)}; {outcome}."


def _about_class(label: Any, objection: _Verdict | None, after: _Verdict) -> str:
    outcome = _outcome(after, f"'{after.answer}'", f"'{label}'")
    if objection is None:
        return _without_objection(after, outcome)
    how = "loses a tied vote to" if objection.tied else "is outvoted by"
    return (
        f"Noise: its label '{label}' {how} {_neighbours(objection)}, labelled "
        f"'{objection.answer}'; {outcome}."
    )


def _about_number(target: float, objection: _Verdict | None, after: _Verdict) -> str:
    outcome = _outcome(after, f"{after.answer or 0:.6g}", f"{target:.6g}")
    if objection is None:
        return _without_objection(after, outcome)
    return (
        f"Noise: its target {target:.6g} is too far from the {objection.answer:.6g} predicted by "
        f"{_neighbours(objection)}; {outcome}."
    )


def _without_objection(after: _Verdict, outcome: str) -> str:
    return (
        f"Redundant: {outcome}." if after.right else f"Sacrificed: it was not noise, but {outcome}."
    )


def _outcome(after: _Verdict, answer: str, truth: str) -> str:
    if not after.voters:
        return "no case is kept to decide it"
    verb = "gets" if len(after.voters) == 1 else "get"
    subject = f"kept {_listed('case', after.voters)} {verb} it"
    if not after.right:
        return f"{subject} wrong ({answer} for {truth})"
    return (
        f"{subject} right ({answer})"
        if answer == truth
        else f"{subject} right ({answer} for {truth})"
    )


def _neighbours(objection: _Verdict) -> str:
    return _listed("identical case" if objection.identical else "neighbour", objection.backers)


def _listed(noun: str, ids: list[Any]) -> str:
    *others, last = map(str, ids)
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"
