"""Learning from the newest cases: which policy they favour, the size, and each policy's set."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from cbr.arrays import Floats, Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.evaluation.routing import NO_ANSWERS
from cbr.reasoners.reasoning import vote_weights
from cbr.runtime.threads import serial_blas
from maintenance.context import Context
from maintenance.guards import Guards, class_floor
from maintenance.online import remembering
from maintenance.online.memory import STEP
from maintenance.online.policies import POLICIES, STEADY, PolicySet, Reasons, Situation
from maintenance.online.scaling import LEAST_TO_FREEZE
from maintenance.online.state import State
from maintenance.online.trust import trust_in
from maintenance.search.distances import Distances

# Says which of the remembered cases that are still believed the objective would keep, and at what
# threshold. It gives None for the cases if they are too few to choose from.
Sizer: TypeAlias = Callable[[CaseBase, State], tuple[Mask | None, float | None]]

_GROWTH_BEFORE_RESIZING = 0.5  # In new cases, for each that was remembered at the last choice.
_BELIEVED = 0.5  # The least trust in a case that counts towards the size.
_MOST_ASKED = 2000
# New cases are more of the same unless they are each other's nearest this much too often.
_HUDDLING = 2.5


def learned(
    state: State, sizer: Sizer | None, unsettled: int = 0
) -> tuple[State, Reasons, list[str]]:
    """Learn the newest cases. Also return the served policy's reasons, and any notes."""
    new, notes = np.flatnonzero(state.memory.positions >= state.learned), list[str]()
    scaling, barred = state.scaling.following(state.reasoner, state.cases, state.kept)
    state = remembering.with_scaling(state, scaling)
    with serial_blas:  # Once here, which is quicker than for each block of distances.
        distances = Distances.under(state.memory.cases, state.scaling.metric)
        if len(new):
            state = _answered(state, distances, new)
        has_threshold = state.reasoner.threshold is not None
        if (
            sizer is not None
            and has_threshold
            and (again := _chosen_again(state, distances, sizer))
        ):
            return again
        is_due = state.seen >= state.resize_at or state.memory.pinned.sum() > state.size
        if sizer is not None and is_due:
            state, notes = _resized(state, distances, sizer)
        situation = _situation(state, distances, barred, len(new), unsettled)
        updates = {name: x.update(state.sets[name], situation) for name, x in POLICIES.items()}
    sets = {name: kept for name, (kept, _) in updates.items()}
    state = replace(state, sets=sets, learned=state.seen, searches=state.searches + 1)
    return state, updates[state.policy][1], notes


def next_resizing(seen: int, remembered: int) -> int:
    """Return after how many cases in all the size is next to be chosen."""
    is_thin = remembered < LEAST_TO_FREEZE
    return seen + (1 if is_thin else round(_GROWTH_BEFORE_RESIZING * remembered))


def _answered(state: State, distances: Distances, new: Ints) -> State:
    """Return the state once each policy, and the whole memory, has answered the new rows."""
    cases, settings, prequential = state.cases, state.settings, state.prequential
    steps = float(state.memory.ages[new].max()) + min(len(new) / STEP, 1)

    asked = new[:: -(-len(new) // min(_sample_size(state), _MOST_ASKED))]

    def asking(members: Ints) -> tuple[Floats, Ints]:
        indices, apart = distances.nearest(asked, members, settings.k)
        return cases.solutions.combine(indices, vote_weights(settings.vote, cases, apart)), indices

    if state.kept.any():
        answers = np.array([asking(np.flatnonzero(each.kept))[0] for each in state.sets.values()])
        costs = state.sets[STEADY].weights_of(cases)[cases.codes] * _costs(state)
        losses = costs[asked] * cases.solutions.losses(answers, cases.targets[asked])
        prequential = prequential.after(losses, steps)
    by_whole, voters = asking(np.arange(len(cases)))
    tally = state.tally
    if cases.solutions.has_classes:
        tally = tally.after(cases, asked, by_whole, steps)
    are_spread = np.mean(voters >= new[0]) <= _HUDDLING * len(new) / len(cases)
    is_calm = bool(are_spread and prequential.favour_the_default)
    return replace(state, prequential=prequential, tally=tally, is_calm=is_calm)


def _sample_size(state: State) -> int:
    """Cases that have waited are more of the same, so two steps' worth stand for them all."""
    return 2 * max(int(np.count_nonzero(state.memory.ages < 1)), STEP) if state.is_calm else 2**62


def _chosen_again(
    state: State, distances: Distances, sizer: Sizer
) -> tuple[State, Reasons, list[str]] | None:
    """No policy sees a threshold, so under one the objective chooses the cases themselves."""
    believed = _believed(state, distances)
    chosen, threshold = sizer(state.cases.take(believed), state)
    if chosen is None:
        return None
    kept, notes = mask_of(believed[chosen], len(state.memory)), []
    if threshold == NO_ANSWERS:
        notes.append("No threshold could be shown to keep to --max-error, so nothing is answered.")
    elif threshold is not None and threshold != (old := state.chosen_threshold):
        before = "" if old in (None, NO_ANSWERS) else f" from {old:g}"
        notes.append(f"The threshold was chosen again. Change yours{before} to {threshold:g}.")
    state = replace(
        state,
        sets=dict.fromkeys(POLICIES, PolicySet(kept)),
        size=state.settings.keep or int(kept.sum()),
        chosen_threshold=threshold,
        learned=state.seen,
        resize_at=next_resizing(state.seen, len(state.memory)),
    )
    return state, {"it is needed at the threshold": kept, "it is no longer needed": ~kept}, notes


def _believed(state: State, distances: Distances) -> Ints:
    return np.flatnonzero((trust_in(state.memory, distances) >= _BELIEVED) | state.memory.pinned)


def _resized(state: State, distances: Distances, sizer: Sizer) -> tuple[State, list[str]]:
    """Return the state with the size that its objective calls for, unless the user fixed one."""
    state = replace(state, resize_at=next_resizing(state.seen, len(state.memory)))
    if state.settings.keep is not None:
        return state, []
    believed = _believed(state, distances)
    kept, _ = sizer(state.cases.take(believed), state)
    wanted = len(believed) if kept is None else int(kept.sum())
    size, notes = min(wanted, state.settings.largest_size), []
    if size != state.size:
        notes.append(f"The size was chosen again, as maintain would: {size:,}, not {state.size:,}.")
    if size < wanted:
        notes.append(f"The objective calls for {wanted:,} cases, and the memory allows {size:,}.")
    return replace(state, size=size), notes


def _situation(
    state: State, distances: Distances, barred: Mask, arrivals: int, unsettled: int
) -> Situation:
    cases, costs, wanted = state.cases, _costs(state), None
    if cases.solutions.has_classes and not state.settings.aggressive:
        # A class whose errors are cheap may yield some of its answers.
        dearness = np.minimum(np.bincount(cases.codes, costs) / cases.class_sizes, 1)
        wanted = state.tally.answers_per_case(cases) * dearness
    return Situation(
        memory=state.memory,
        distances=distances,
        context=Context(guards=_guards(state), reasoner=state.reasoner),
        costs=costs,
        barred=barred,
        size=state.size,
        answers_per_case=wanted,
        arrivals=arrivals,
        news=min(arrivals, _sample_size(state)) + unsettled,
        random=np.random.default_rng([state.settings.random_state, state.searches, 1]),
    )


def _costs(state: State) -> Floats:
    """Return what an error on each remembered case costs, where 1 is the mean."""
    costs = state.settings.costs.importance(state.cases.labels)
    return np.ones(len(state.memory)) if costs is None else costs / costs.mean()


def _guards(state: State) -> Guards:
    """Each class keeps enough to win a vote, or as many as there is room for."""
    cases, pinned = state.cases, state.memory.pinned
    if (count := np.count_nonzero(pinned)) > state.size:
        raise InputError(
            f"{count:,} cases would be pinned, and only {state.size:,} are kept. Pin fewer, or "
            "keep more."
        )
    pins = np.bincount(cases.codes[pinned], minlength=len(cases.classes))
    floor = class_floor(state.settings.k) if state.settings.guards else 0
    while np.maximum(np.minimum(floor, cases.class_sizes), pins).sum() > state.size:
        floor -= 1
    return Guards(floor, pinned)
