"""What the same kept cases score if they are used in another way than was planned."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.evaluation.held_out import HeldOut
from cbr.evaluation.scoring import ErrorCosts
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.reasoning import Reasoner, vote_weights
from cbr.reasoners.saved import SavedReasoner
from cbr.search.kernels import SPAN
from cbr.similarity.fitted import FittedMetric, Fixed
from cbr.similarity.scaling import as_divisors, deviations
from metacase.candidates import Candidate
from metacase.trial_results import Run

AS_TUNED, FROM_KEPT, FROM_WHOLE = "tuned", "from the kept cases", "from all the cases"
AS_GIVEN = "as given"

_KS = (1, 3, 5, 15)
_MOST_STEPS = 2 * 10**9  # Of arithmetic, for one scaling. Past this, fewer cases are asked.
_LEAST_ASKED = 300
_RANGE_SCALED = ("heom", "gower", "manhattan")


def under_other_conditions(
    pairs: Sequence[tuple[Run, Run]], delivered: Candidate, costs: ErrorCosts
) -> pd.DataFrame:
    """Return an accuracy for each scaling and k, from runs without and with maintenance."""
    if not (delivered.reasoner.is_knn and pairs[0][0].split.base.solutions.are_present):
        return pd.DataFrame(columns=["scaling"])
    if delivered.reasoner.threshold is not None:
        return pd.DataFrame(columns=["scaling"])
    ks = sorted({*_KS, delivered.k})
    losses: dict[str, list[Floats]] = {}
    splits = [_affordable(before.split, after.maintained.count) for before, after in pairs]
    for split, (_, run) in zip(splits, pairs, strict=True):
        kept = run.maintained.edit.kept
        for name, stored, kind in _ways(split.base, run, delivered):
            rules = [kind(k=k, vote=delivered.reasoner.vote) for k in ks]
            losses.setdefault(name, []).append(_losses(split, kept, stored, rules))
    held_out = HeldOut.of(splits, costs)
    rows = [
        [name, *map(held_out.accuracy, np.hstack(parts))]
        for name, parts in losses.items()
        if len(parts) == len(splits)
    ]
    return pd.DataFrame(rows, columns=["scaling", *(f"k={k}" for k in ks)])


def _affordable(split: Split, kept: int) -> Split:
    most = max(_MOST_STEPS // (kept * max(len(split.base.table.names), 1)), _LEAST_ASKED)
    if len(split.held_out) <= most:
        return split
    asked = np.linspace(0, len(split.held_out) - 1, most).astype(np.int64)
    return Split(split.base, split.held_out.take(asked), split.queries[asked])


def _ways(
    own: CaseBase, run: Run, delivered: Candidate
) -> Iterator[tuple[str, CaseBase, type[Reasoner]]]:
    """Yield the kept cases under each scaling, with the reasoner whose tie rule goes with it."""
    kept = run.maintained.edit.kept
    alone = own.take(np.flatnonzero(kept))
    if delivered.is_tuned:
        yield AS_TUNED, run.maintained.cases.subset(kept), SavedReasoner
        yield (
            "yours, " + (FROM_KEPT if own.scaling_depends_on_cases else AS_GIVEN),
            alone,
            PlainReasoner,
        )
        return
    if not own.scaling_depends_on_cases:
        yield AS_GIVEN, alone, type(delivered.reasoner)
        return
    yield FROM_KEPT, alone, PlainReasoner
    yield FROM_WHOLE, own.subset(kept), SavedReasoner
    if own.metric in _RANGE_SCALED:
        if own.has_missing_values:
            yield (
                "gaps filled",
                _under(alone, alone.fitted_metric.filling_missing_values(alone.table)),
                PlainReasoner,
            )
        yield "standardised", _with_spans(alone, deviations(alone.values)), PlainReasoner
        yield "none", _with_spans(alone, np.ones(len(alone.weights))), PlainReasoner


def _with_spans(stored: CaseBase, spans: Floats) -> CaseBase:
    rule = stored.fitted_metric.rule.copy()
    rule[SPAN] = np.where(stored.table.nominal, 1, as_divisors(spans))
    metric = replace(stored.fitted_metric, rule=rule)
    return _under(
        stored, metric.filling_missing_values(stored.table) if stored.has_missing_values else metric
    )


def _under(stored: CaseBase, metric: FittedMetric) -> CaseBase:
    return stored.measured_by(stored.metric, Fixed(metric))


def _losses(split: Split, kept: Mask, stored: CaseBase, rules: list[Reasoner]) -> Floats:
    indices, distances = stored.retrieve_values(split.queries, rules[-1].list_length)
    lists = np.flatnonzero(kept)[indices], distances, vote_weights(rules[0].vote, stored, distances)
    by_rule = (
        rule.losses(split.base, *(_first(each, rule) for each in lists), split.truth)  # type: ignore[call-arg]
        for rule in rules
    )
    return np.array(list(by_rule))


def _first(lists: np.ndarray, rule: Reasoner) -> np.ndarray:
    return np.ascontiguousarray(lists[:, : rule.list_length])
