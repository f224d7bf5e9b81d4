"""From one state to the next. A step that fails leaves the state that it was given as it was."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cbr.arrays import Floats, Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, listed
from cbr.reasoners.reasoning import vote_weights
from maintenance.online import remembering
from maintenance.online.batch import Batch
from maintenance.online.changes import ADDED, Changes, changes_between
from maintenance.online.learning import Sizer, learned, next_resizing
from maintenance.online.memory import Memory
from maintenance.online.monitor import MEASURED_CASES, readings
from maintenance.online.policies import POLICIES, PolicySet, Reasons
from maintenance.online.scaling import LEAST_TO_FREEZE, Scaling
from maintenance.online.state import Entry, Settings, State

MOST_HISTORY = 1000  # Batches.
_MOST_NAMED = 5


class Step(NamedTuple):
    """A new state, how its served cases differ from the last, and what the owner should know."""

    state: State
    changes: Changes
    notes: list[str]
    has_batch: bool  # Whether the last entry of the history is this step's.


def begin(
    batch: Batch,
    settings: Settings,
    scaling: Scaling,
    pin: Collection[Any],
    kept: Mask | None = None,
    ranks: Ints | None = None,
) -> Step:
    """Learn the first batch. If ``maintain`` has ``kept`` some of it, serve just those."""
    memory = Memory.of(batch)
    blank = State(
        settings=settings,
        size=settings.keep or int(len(batch) if kept is None else kept.sum()),
        scaling=scaling,
        memory=memory if ranks is None else replace(memory, ranks=ranks),
        sets=dict.fromkeys(POLICIES, PolicySet(np.zeros(len(batch), dtype=bool))),
        seen=batch.given,
        resize_at=next_resizing(batch.given, len(memory)),
        largest_batch=len(batch),
    )
    state = remembering.pinning(blank, pin, batch)
    if kept is None:
        state, reasons, _ = learned(remembering.forgetting(state), None)
        if not state.reasoner.needs_saving:  # Only now is it known how the kept cases will scale.
            state, later, _ = learned(state, None, unsettled=len(batch))
            reasons = {reason: fits | later[reason] for reason, fits in reasons.items()}
    else:
        sets = dict.fromkeys(POLICIES, PolicySet(kept))
        state = remembering.forgetting(replace(state, sets=sets, learned=state.seen))
        reasons = {"maintain kept it": state.kept}
    return _recorded(blank, state, batch, reasons, [], {"shifts": []})


def learn(before: State, batch: Batch, sizer: Sizer, pin: Collection[Any] = ()) -> Step:
    """Score the served cases on a batch, and then learn from it."""
    state = remembering.pinning(remembering.joined(before, batch), pin, batch)
    state, notes = _adapted(remembering.forgetting(state), before.cases, batch.cases)
    losses = _losses(before, batch.cases)
    monitor, shifts = state.monitor.scored(batch.cases, losses)
    state, reasons = replace(state, monitor=monitor), Reasons()
    is_uneventful = not (notes or shifts or monitor.falls or pin or batch.records)
    if not (is_uneventful and state.may_wait(len(batch))):
        state, reasons, resizing = learned(state, sizer)
        notes += resizing
    scores = _scores(before.cases, batch.cases, losses)
    step = _recorded(before, state, batch, reasons, notes, {**scores, "shifts": shifts})
    if state.learned < state.seen:
        step.state.share_estimator_of(before)
    return step


def amend(
    before: State,
    sizer: Sizer,
    *,
    retract: Collection[Any] = (),
    relabel: Mapping[Any, Any] | None = None,
    pin: Collection[Any] = (),
    rescale: bool = False,
) -> Step:
    """Correct what is remembered, and mend the kept sets. No batch arrives."""
    state = remembering.retracting(remembering.relabelled(before, relabel or {}), retract)
    is_rescaled = rescale or (state.scaling is not before.scaling and state.reasoner.needs_saving)
    state = remembering.forgetting(remembering.pinning(state, pin))
    state = remembering.refitted(state) if rescale else state
    # A new metric, setting or label unsettles the sets as a batch does.
    unsettled = state.size if is_rescaled or state.resize_at == 0 else len(relabel or ())
    state, reasons, notes = learned(state, sizer, unsettled)
    return Step(state, changes_between(before, state, reasons), notes, has_batch=False)


def under(state: State, settings: Settings) -> State:
    """Return the state with other settings, which the next step will act on."""
    if settings == state.settings:
        return state
    if settings.costs != state.settings.costs:
        settings.costs.check(state.memory.cases)
    size = settings.keep or min(state.size, settings.largest_size)
    changed = replace(state, settings=settings, size=size, resize_at=0)
    if settings.decline_rule != state.settings.decline_rule:
        check_threshold(settings, is_tuned=state.scaling.is_learned)
        changed = replace(changed, chosen_threshold=None)
    if changed.reasoner.key == state.reasoner.key:
        return changed
    if state.scaling.is_learned:
        raise InputError("Only the saved reasoner can carry a tuned similarity. Make a new state.")
    return remembering.refitted(changed)


def check_threshold(settings: Settings, *, is_tuned: bool) -> None:
    """The remembered cases taught a tuned similarity, so they cannot also judge a threshold."""
    if is_tuned and settings.decline_rule is not None:
        raise InputError(
            "Updates cannot carry both a threshold and a tuned similarity. Leave out tune, or run "
            "maintain again on all the cases."
        )


def _adapted(state: State, known: CaseBase, new: CaseBase) -> tuple[State, list[str]]:
    """Fit the metric again if it no longer fits, and say what is new."""
    scaling, notes, classes = state.scaling, [], set(known.classes.tolist())
    if unknown := [repr(str(each)) for each in new.classes.tolist() if each not in classes]:
        notes.append(f"New class{'es' if unknown[1:] else ''}: {listed(unknown, _MOST_NAMED)}.")
        state = replace(state, resize_at=state.seen)
    if scaling.fitted_to < LEAST_TO_FREEZE and not scaling.is_learned:
        return remembering.refitted(state), notes
    misfits = list(scaling.misfits(known, new, bool(unknown)))
    if not (misfits and scaling.can_be_refitted):
        return state, notes + misfits
    what = "similarity was learned" if scaling.is_learned else "scaling was fitted"
    return remembering.refitted(state), [*notes, f"{' '.join(misfits)} The {what} again."]


def _losses(state: State, new: CaseBase) -> Floats:
    """Return the loss of the served cases on each new one, with none of its group to help."""
    stored, k = state.estimator.cases_, state.settings.k
    if stored.groups is None or new.groups is None:
        indices, apart = stored.retrieve_values(new.values, k)
    else:
        space = stored.fitted_metric.space(np.vstack([stored.values, new.values]))
        groups = np.unique(np.append(stored.groups, new.groups).astype(str), return_inverse=True)[1]
        members, queries = np.split(np.arange(len(space)), [len(stored)])
        indices, apart = space.nearest(queries, members, k, groups.astype(np.float64))
    answers = stored.solutions.combine(indices, vote_weights(state.settings.vote, stored, apart))
    truth = stored.solutions.encode(new.labels)
    if (rule := state.reasoner.threshold) is None:
        return stored.solutions.losses(answers, truth)
    is_answered = rule.scores(stored, indices, apart, answers) >= rule.value
    answers = np.where(is_answered, answers, stored.solutions.combine(np.full((1, 1), -1)))
    return np.where(
        rule.are_strays(new.labels), is_answered, stored.solutions.losses(answers, truth)
    )


def _scores(known: CaseBase, new: CaseBase, losses: Floats) -> dict[str, float]:
    """Return a batch's figures for its entry. R squared needs targets that differ."""
    solutions, scores = known.solutions, {}
    guess = known.class_sizes.argmax() if solutions.has_classes else known.targets.mean()
    guessed = solutions.losses(np.full(len(new), guess), solutions.encode(new.labels))
    if solutions.has_classes or np.ptp(new.targets) > 0:
        weights = new.solutions.loss_weights(new.targets)
        for name, each in (("accuracy", losses), ("guessing", guessed)):
            scores[name] = round(100 - float(weights @ each), 9)
    return scores if solutions.has_classes else scores | {"rmse": float(losses.mean()) ** 0.5}


def _recorded(
    before: State,
    state: State,
    batch: Batch,
    reasons: Reasons,
    notes: list[str],
    scores: dict[str, Any],
) -> Step:
    """Return the step, with the batch in its state's history."""
    changes, monitor, moves = changes_between(before, state, reasons), state.monitor, list[str]()
    if state.learned < state.seen:
        measures = state.history[-1].measures
    else:
        newest = state.cases.take(state.memory.newest(MEASURED_CASES))
        measures, signals = readings(newest, state.cases.classes)
        monitor, moves = monitor.measured(signals)
    added = int(np.count_nonzero(changes["change"] == ADDED))
    entry = Entry(
        batch=state.history[-1].batch + 1 if state.history else 1,
        name=batch.name,
        cases=batch.given,
        unlabelled=batch.given - len(batch),
        policy=state.policy,
        kept=len(state.members),
        remembered=len(state.memory),
        added=added,
        retired=len(changes["change"]) - added,
        measures=measures,
        falls=monitor.falls_in_words(),
        notes=[*notes, *batch.notes],
        **scores | {"shifts": scores["shifts"] + moves},
    )
    state = replace(state, monitor=monitor, history=(*state.history[1 - MOST_HISTORY :], entry))
    news = [each for each in entry.shifts if each not in entry.falls]
    return Step(state, changes, news + entry.notes, has_batch=True)
