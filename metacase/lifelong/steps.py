"""From one state to the next. A step that fails leaves the state that it was given as it was."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cbr.arrays import Floats
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.runtime.threads import serial_blas
from cbr.search.space import Space
from metacase.lifelong import remembering
from metacase.lifelong.arrivals import Batch, as_list
from metacase.lifelong.changes import Changes
from metacase.lifelong.measures import NewestCases
from metacase.lifelong.memory import LEAST_STEP, Memory
from metacase.lifelong.monitor import readings
from metacase.lifelong.policies import POLICIES, Reasons
from metacase.lifelong.scaling import Scaling
from metacase.lifelong.search import KeptSet, Situation, blocks_of, nearest_members
from metacase.lifelong.standings import Standings
from metacase.lifelong.state import Entry, Settings, State
from metacase.result import Result

MOST_HISTORY = 1000  # Batches.


class Step(NamedTuple):
    """A new state, and how its served cases differ from the last."""

    state: State
    changes: Changes


def blank(cases: CaseBase, settings: Settings, scaling: Scaling | None = None) -> State:
    """Return a state with the columns and the metric of some cases, that has learned none."""
    scaling = scaling or Scaling.of(cases, settings.vote)
    return State(
        settings=settings,
        coding=Batch.first(cases).coding,
        scaling=scaling,
        memory=Memory.empty(len(cases.table.names)),
        sets={name: KeptSet(np.zeros(0, dtype=bool)) for name in POLICIES},
        standings=Standings.level(len(POLICIES)),
    )


def settings_for(result: Result, keep: int | None, memory: int | None) -> Settings:
    """Return the settings that go on from a run of ``maintain``."""
    return Settings(
        keep=int(result.edit.kept.sum()) if keep is None else keep,
        memory=memory,
        k=result.candidate.k,
        vote=result.candidate.reasoner.vote,
        guards=result.asked.guards,
        random_state=result.asked.random_state,
    )


def from_result(result: Result, batch: Batch, settings: Settings) -> Step:
    """Start by serving what ``maintain`` kept, under its metric. ``batch`` holds its cases."""
    kept = np.array(result.edit.kept)
    if kept.sum() > settings.keep:
        raise InputError(f"The result keeps {kept.sum():,} cases, so keep must be at least that.")
    scaling = Scaling.of(result.measured, settings.vote, result.candidate.similarity)
    before = blank(result.cases, settings, scaling)
    state = remembering.joined(before, batch, np.isin(result.cases.rows, result.pinned_rows))
    state = remembering.forgetting(replace(state, sets=dict.fromkeys(POLICIES, KeptSet(kept))))
    changes = Changes.between(before, state, {"maintain kept it": state.kept})
    return Step(_recorded(before, state, batch, np.empty(0), changes, state.space(), None), changes)


def learn(
    before: State, batch: Batch, pin: object = None, newest: NewestCases | None = None
) -> Step:
    """Score a batch, then learn from it. ``newest`` saves work if it followed the last batch."""
    losses = np.empty(0)
    if len(before.memory):
        losses = before.losses(before.answers(batch.values), batch.targets)
    state = remembering.forgetting(remembering.joined(before, batch, pin))
    if state.scaling.is_provisional and len(before.memory):
        state, newest = remembering.with_new_scaling(state), None
    space = state.space()
    arrivals = int(np.count_nonzero(state.memory.positions >= before.seen))
    if len(before.memory) and arrivals:
        steps = min(len(batch) / LEAST_STEP, 1)
        state = replace(
            state, standings=state.standings.after(_trial(state, space, arrivals), steps)
        )
    state, reasons = _searched(state, space, arrivals)
    changes = Changes.between(before, state, reasons)
    return Step(_recorded(before, state, batch, losses, changes, space, newest), changes)


def amend(
    before: State,
    *,
    retract: object = None,
    relabel: Mapping[Any, Any] | None = None,
    pin: object = None,
    rescale: bool = False,
) -> Step:
    """Correct what is remembered, and mend the kept sets. No batch arrives."""
    state = before
    if relabel:
        state = remembering.relabelled(state, relabel)
    state = remembering.retracting(state, as_list(retract))
    state = remembering.pinning(state, as_list(pin))
    if rescale:
        state = remembering.with_new_scaling(state)
    state = remembering.forgetting(state)
    # A new metric or label unsettles the sets as a batch does.
    unsettled = len(state.served) if rescale else len(relabel or ())
    state, reasons = _searched(state, state.space(), arrivals=0, unsettled=unsettled)
    return Step(state, Changes.between(before, state, reasons))


def _trial(state: State, space: Space, arrivals: int) -> Floats:
    """Return each policy's loss on each of the cases that have just arrived."""
    memory, k = state.memory, state.settings.k
    new = np.arange(len(memory) - arrivals, len(memory))
    members = np.flatnonzero(np.any([each.kept for each in state.sets.values()], axis=0))
    losses = np.empty((len(state.sets), arrivals))
    for block in blocks_of(new, len(members)):
        distances = space.rough_distances(members, block)
        for policy, each in enumerate(state.sets.values()):
            own = np.flatnonzero(each.kept[members])
            near, lengths = nearest_members(distances.take(own, axis=0), members[own], k)
            answers = state.votes(near, lengths, memory.targets)
            losses[policy, block - new[0]] = state.losses(answers, memory.targets[block])
    return losses


def _searched(
    state: State, space: Space, arrivals: int, unsettled: int = 0
) -> tuple[State, Reasons]:
    """Let every policy update its set. Also return the reasons of the one that is served."""
    settings = state.settings
    situation = Situation(
        memory=state.memory,
        space=space,
        arrivals=arrivals,
        news=arrivals + unsettled,
        keep=settings.keep,
        k=settings.k,
        numeric=state.coding.numeric,
        guards=settings.guards,
        random=np.random.default_rng([settings.random_state, state.searches, 1]),
    )
    with serial_blas:  # Once here, which is quicker than for each block of distances.
        updates = {
            name: each.update(state.sets[name], situation) for name, each in POLICIES.items()
        }
    sets = {name: kept for name, (kept, _) in updates.items()}
    return replace(state, sets=sets, searches=state.searches + 1), updates[state.policy][1]


def _recorded(
    before: State,
    state: State,
    batch: Batch,
    losses: Floats,
    changes: Changes,
    space: Space,
    newest: NewestCases | None,
) -> State:
    """Return the state with the batch in its history."""
    newest = NewestCases() if newest is None else newest
    newest.follow(state.memory, space)
    measures, signals = readings(newest, state.coding)
    monitor, shifts = state.monitor.after(losses, signals, state.coding)
    spread = float(batch.targets.var()) if state.coding.numeric else 1.0
    entry = Entry(
        batch=state.history[-1].batch + 1 if state.history else 1,
        name=batch.name,
        cases=batch.given,
        unlabelled=batch.given - len(batch),
        accuracy=100 - 100 * float(losses.mean()) / spread if len(losses) and spread else None,
        rmse=float(losses.mean()) ** 0.5 if len(losses) and state.coding.numeric else None,
        policy=state.policy,
        kept=len(state.served),
        remembered=len(state.memory),
        added=changes.added,
        retired=changes.retired,
        measures=measures,
        shifts=shifts,
        notes=list(_notes(before, batch)),
    )
    return replace(state, monitor=monitor, history=(*state.history[1 - MOST_HISTORY :], entry))


def _notes(before: State, batch: Batch) -> Iterator[str]:
    if new := batch.coding.classes[len(before.coding.classes) :]:
        yield f"New class{'es' * (len(new) > 1)}: {remembering.listed(list(new))}."
    if len(before.memory):
        yield from before.scaling.cautions(batch.values, batch.coding.names)
