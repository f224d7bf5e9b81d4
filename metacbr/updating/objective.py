"""Where updates turn to ``maintain``: for their first kept set, and for a size that is free."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.evaluation.routing import AUTO
from cbr.evaluation.scoring import ErrorCosts
from cbr.reasoners.thresholds import Threshold
from maintenance.online import steps
from maintenance.online.batch import Batch
from maintenance.online.memory import Memory
from maintenance.online.monitor import ACCURACY, RECALL, SQUARED_ERROR, Estimate, Monitor, share_of
from maintenance.online.scaling import Scaling
from maintenance.online.state import Settings, State
from metacase import cycle
from metacase.options import Options
from metacase.result import Result
from metacase.revise.evidence import Evidence

_LEAST_TO_EDIT = 20
_DOUBT_OF_SQUARES = 2  # The deviation of a squared error, in means. Normal errors give 1.4.


def options_of(settings: Settings, **changed: Any) -> Options:
    """Return the settings as ``maintain`` takes them, or refuse them as it would."""
    shared = {name: each for name, each in vars(settings).items() if name != "memory"}
    return Options(**shared | changed)


def begun(batch: Batch, settings: Settings, pin: Collection[Any], **changed: Any) -> steps.Step:
    """Make a state from its first batch. ``changed`` are options for ``maintain`` alone."""
    cases, options = batch.cases, options_of(settings, **changed)
    scaling = Scaling.of(cases)
    settings.costs.check(cases)
    steps.check_threshold(settings, is_tuned=options.tune)
    is_settled = settings.keep is not None and not (settings.editors or settings.decline_rule)
    if not options.tune and (is_settled or _is_too_thin(cases)):
        return steps.begin(batch, settings, scaling, pin)
    pinned = Memory.of(batch).marked(pin, batch)
    result = cycle.run(cases, replace(options, pin=pinned))
    step = carried_on(result, batch, settings.keep, settings.memory)
    worse = [
        f"Against all the cases, {each.figure} fell from {each.before:.1f} to {each.after:.1f}."
        for each in result.evidence.worse.itertuples()
    ]
    return step._replace(notes=[*worse, *result.warnings, *step.notes])


def carried_on(result: Result, batch: Batch, keep: int | None, memory: int | None) -> steps.Step:
    """Start by serving what ``maintain`` kept. ``batch`` holds its cases."""
    asked, reasoner, kept = result.asked, result.candidate.reasoner, np.array(result.edit.kept)
    size = int(kept.sum())
    if keep is None and asked.keep is not None:
        keep = max(size, int(asked.keep)) if str(asked.keep).isdecimal() else size
    editors = [asked.editors] if isinstance(asked.editors, str) else asked.editors
    are_names = isinstance(editors, list) and all(isinstance(x, str) for x in editors)
    settings = Settings(
        keep=keep,
        k=reasoner.k,
        vote=reasoner.vote,
        reasoner=reasoner.key if reasoner.is_knn else None,
        threshold=asked.threshold,
        out_of_scope=asked.out_of_scope,
        max_error=asked.max_error,
        max_loss=asked.max_loss if keep is None else None,
        aggressive=not asked.objective.avoids_harm,
        balanced=asked.balanced,
        class_weight=asked.class_weight,
        editors=result.options["editors"] if are_names else None,
        memory=memory,
        guards=asked.guards,
        random_state=asked.random_state,
    )
    steps.check_threshold(settings, is_tuned=asked.tune)
    if size > (most := keep or settings.largest_size):
        raise InputError(
            f"The result keeps {size:,} cases, and these settings let updates keep {most:,}. "
            "Raise keep or memory, or maintain to a smaller size."
        )
    scaling = Scaling.of(result.measured, result.candidate.similarity)
    pinned = np.isin(result.cases.rows, result.pinned_rows).tolist()
    # A saved reasoner settles equal distances by the order in which the run had the cases.
    ranks = np.argsort(result.order)
    step = steps.begin(batch, settings, scaling, pinned, kept, ranks)
    usual = {**step.state.monitor.usual, **_usual_scores(result.evidence)}
    state = replace(step.state, monitor=Monitor(usual=usual))
    if asked.chooses_threshold and result.evidence.routing is not None:
        state = replace(state, chosen_threshold=result.evidence.routing.threshold.value)
    return step._replace(state=state)


def size_for(cases: CaseBase, state: State) -> tuple[Mask | None, float | None]:
    """Return which of some remembered cases ``maintain`` would keep, and the threshold it chose."""
    if _is_too_thin(cases):
        return None, None
    weights = None
    if (given := state.settings.class_weight) is not None:  # It may name a class that has gone.
        costs = ErrorCosts(by_label=given).importance(cases.classes)
        weights = None if costs is None else dict(zip(cases.classes, costs.tolist(), strict=True))
    options = options_of(
        state.settings,
        reasoner=state.reasoner.key,
        class_weight=weights,
        pin=state.memory.cases.ids[state.memory.pinned],
    )
    if (rule := options.decline_rule) is not None and not rule.are_strays(cases.classes).any():
        threshold = options.threshold if rule.is_given else AUTO
        options = replace(options, threshold=threshold, out_of_scope=None)
    kept, chosen = _chosen(cases, options)
    if rule is not None and kept.sum() > (most := state.settings.largest_size):
        kept, chosen = _chosen(cases, replace(options, keep=most, max_loss=None))
    return kept, None if chosen is None or chosen.is_given else chosen.value


def _chosen(cases: CaseBase, options: Options) -> tuple[Mask, Threshold | None]:
    chooser, order = cycle.chooser_for(cases, options)
    training = chooser.scheme.splitter.for_choice()
    delivered = chooser.deliver(chooser.choose(training))
    threshold = chooser.trials.threshold_for(delivered.candidate, training)
    return delivered.edit.unshuffled(order).kept, threshold


def _is_too_thin(cases: CaseBase) -> bool:
    return len(cases) < _LEAST_TO_EDIT or np.ptp(cases.targets) == 0


def _usual_scores(evidence: Evidence) -> dict[str, Estimate]:
    """The held-out figures are what the first new cases are compared with."""
    if not evidence.sufficient:
        return {}
    if evidence.error_after is not None:
        squared = evidence.error_after**2
        return {SQUARED_ERROR: Estimate(squared, _DOUBT_OF_SQUARES * squared / evidence.cases**0.5)}
    plain = evidence.after if evidence.unweighted_after is None else evidence.unweighted_after
    recalls = evidence.classes[["recall_after", "tested"]].dropna().itertuples()
    return {
        ACCURACY: share_of(plain / 100, evidence.cases, 100),
        **{f"{RECALL}{label}": share_of(x / 100, tested, 100) for label, x, tested in recalls},
    }
