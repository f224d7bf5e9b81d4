"""Evidence about thresholds: what one answers and turns away, or what an edit does to a user's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cbr.cases.split import Split
from cbr.evaluation.routing import NO_ANSWERS, BoundedThreshold, has_stand_ins, shares
from cbr.reasoners.thresholds import Matches, Threshold
from metacase.candidates import Maintained
from metacase.revise.choice import Chooser
from metacase.trial_results import Run

_SHARES_ANSWERED = (0.95, 0.9, 0.75, 0.5, 0.25, 0.1)
_SHOWN = (90, 50, 25)
_STEPS = 41
_SUREST = 0.25  # The share of the queries by which to tell how many more a promise would take.


@dataclass(frozen=True, kw_only=True, eq=False)
class Routing:
    """What a reasoner with a threshold made of the held-out queries.

    Attributes
    ----------
    threshold
        That of the result.
    figures
        A row for ``when`` "before" and one for "after": the ``threshold``, and the percentages of
        good queries ``answered``, of answers that were ``right``, and of strays ``turned_away``.
    curve
        The same columns, over the range of thresholds.
    has_stand_ins
        Whether the strays were whole classes, held out in turn.
    needed
        If ``max_error`` could not be shown: about how many cases would show it. Infinite if even
        the surest answers are too often wrong.
    """

    threshold: Threshold
    figures: pd.DataFrame
    curve: pd.DataFrame
    has_stand_ins: bool
    needed: float | None


def routing_of(
    chooser: Chooser, delivered: Maintained, splits: Sequence[Split], *sides: Sequence[Run]
) -> Routing | None:
    """Return the figures of the evidence's runs, before and after, if there is a threshold."""
    trials, training = chooser.trials, chooser.scheme.splitter.for_choice()
    own = trials.threshold_for(chooser.options.baseline, training)
    chosen = trials.threshold_for(delivered.candidate, training)
    if own is None or chosen is None:
        return None
    figures, curve = [], []
    at_every_threshold = sides[0], _as_delivered(chooser, delivered, splits, sides[1])
    for when, threshold, runs, alike in zip(
        ("before", "after"), (own, chosen), sides, at_every_threshold, strict=True
    ):
        measured = Matches.pooled([run.answers.matches for run in runs if run.answers.matches])
        figures.append({"when": when, "threshold": threshold.value, **shares(measured)})
        matches = Matches.pooled([run.answers.offered[threshold.match] for run in alike])
        scores = np.append(matches.scores, matches.stand_ins)
        scores = scores[~np.isnan(scores)]
        for value in np.linspace(scores.min(), scores.max(), _STEPS) if len(scores) else ():
            curve.append({"when": when, "threshold": value, **shares(matches.at(value))})
    needed = None
    if isinstance(chosen, BoundedThreshold) and chosen.value == NO_ANSWERS:
        tried = sum(len(each.held_out) for each in chooser.scheme.splitter.for_trials(training))
        needed = _queries_needed(chosen, matches) * len(delivered.cases) / max(tried, 1)
    return Routing(
        threshold=chosen,
        figures=pd.DataFrame(figures),
        curve=pd.DataFrame(curve, columns=list(figures[0])),
        has_stand_ins=has_stand_ins(measured),
        needed=needed,
    )


def matching_thresholds(
    chooser: Chooser, delivered: Maintained, splits: Sequence[Split], *sides: Sequence[Run]
) -> pd.DataFrame:
    """Return pairs of thresholds, before and after, that answer the same share of the queries."""
    cases, candidate = chooser.scheme.cases, delivered.candidate
    has_vectors = cases.metric == "cosine" or bool(cases.schema.vectors)
    is_changed = candidate.similarity is not None or not delivered.edit.kept.all()
    rows = []
    if (
        has_vectors
        and is_changed
        and candidate.reasoner.is_knn
        and not candidate.reasoner.threshold
    ):
        before, after = (
            np.hstack([run.answers.similarities for run in runs])  # type: ignore[misc]
            for runs in (sides[0], _as_delivered(chooser, delivered, splits, sides[1]))
        )
        for share in _SHARES_ANSWERED:
            old, new = np.quantile([before, after], 1 - share, axis=1)
            rows.append((100 * share, old, new, 100 * np.mean(after >= old)))
    return pd.DataFrame(rows, columns=["answered", "before", "after", "if_unchanged"])


def about_thresholds(routing: Routing | None, matching: pd.DataFrame) -> Iterator[str]:
    """Yield the warnings about a threshold: the run's own, or one that the user may have."""
    if len(matching):
        rows = matching.set_index("answered")
        middle, pairs = rows.loc[50], rows.loc[list(_SHOWN)]
        moves = "falls" if middle["after"] < middle["before"] else "goes"
        changes = ", ".join(f"{old:.3f} to {new:.3f}" for old, new in pairs.to_numpy()[:, :2])
        yield (
            f"The similarity of the nearest case typically {moves} from {middle['before']:.3f} to "
            f"{middle['after']:.3f}, so a threshold that answered 50% of queries now answers "
            f"{middle['if_unchanged']:.0f}%. If you use one, give it with --threshold; or, to "
            f"answer as many as before, change {changes}."
        )
    if routing is None:
        return
    if isinstance(promise := routing.threshold, BoundedThreshold) and routing.needed is not None:
        remedy = (
            f"It would take about {routing.needed:,.0f} cases like these"
            if np.isfinite(routing.needed)
            else "Even the surest answers are wrong more often than that"
        )
        yield (
            f"No threshold could be shown to keep the wrong answers to {promise.max_error:g}%, so "
            f"the reasoner answers nothing. {remedy}. At the very least it takes "
            f"{promise.answers_needed():,} held-out answers with no mistake."
        )
    elif isinstance(promise, BoundedThreshold) and routing.figures["answered"].iloc[1] == 0:
        yield (
            "There are only just enough cases for the promise. The check, which had fewer, could "
            "not show it and answered nothing, so its figures are too low."
        )
    elif routing.figures["answered"].iloc[0] == 0 and routing.threshold.is_given:
        yield (
            f"At a threshold of {routing.threshold.value:g}, even the whole case base answers no "
            "held-out query. It is a similarity: a higher one answers fewer."
        )


def _as_delivered(
    chooser: Chooser, delivered: Maintained, splits: Sequence[Split], runs: Sequence[Run]
) -> list[Run]:
    """Similarities depend on the size and the metric, which the check may have chosen otherwise."""
    trials, candidate = chooser.trials, delivered.candidate
    return [
        run
        if run.maintained.candidate == candidate
        else trials.run(trials.apply(candidate, split.base), split)
        for run, split in zip(runs, splits, strict=True)
    ]


def _queries_needed(promise: BoundedThreshold, matches: Matches) -> float:
    """Return how many held-out queries would show a promise, if they were like these."""
    is_right = matches.is_right[np.argsort(-matches.scores)][: np.sum(~np.isnan(matches.scores))]
    needs = [np.inf]
    for share in np.arange(_SUREST, 1 + _SUREST / 2, _SUREST):
        if len(surest := is_right[: round(share * len(is_right))]):
            needs.append(
                promise.answers_needed(1 - surest.mean()) * len(matches.scores) / len(surest)
            )
    return min(needs)
