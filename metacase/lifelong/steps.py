"""From one state to the next. A step that fails leaves the state that it was given as it was."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Mask, mask_of
from cbr.casebase import CaseBase
from cbr.errors import Caution, InputError
from cbr.search.space import Space
from cbr.targets import as_labels
from cbr.threads import serial_blas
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
_MOST_NAMED = 5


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
        vote=result.candidate.vote,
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
    state = _joined(before, batch, np.isin(result.cases.rows, result.pinned_rows))
    state = _forgetting(replace(state, sets=dict.fromkeys(POLICIES, KeptSet(kept))))
    changes = Changes.between(before, state, {"maintain kept it": state.kept})
    return Step(_recorded(before, state, batch, np.empty(0), changes, state.space(), None), changes)


def learn(
    before: State, batch: Batch, pin: object = None, newest: NewestCases | None = None
) -> Step:
    """Score a batch, then learn from it. ``newest`` saves work if it followed the last batch."""
    losses = np.empty(0)
    if len(before.memory):
        losses = before.losses(before.answers(batch.values), batch.targets)
    state = _forgetting(_joined(before, batch, pin))
    if state.scaling.is_provisional and len(before.memory):
        state, newest = _with_new_scaling(state), None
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
        state = _relabelled(state, relabel)
    if (going := _found(state.memory, as_list(retract), "retract")).any():
        if going.all():
            raise InputError("That would retract every case. Start afresh instead.")
        state = _pruned(_keeping(state, ~going))
    state = pinning(state, as_list(pin))
    if rescale:
        state = _with_new_scaling(state)
    state = _forgetting(state)
    # A new metric or label unsettles the sets as a batch does.
    unsettled = len(state.served) if rescale else len(relabel or ())
    state, reasons = _searched(state, state.space(), arrivals=0, unsettled=unsettled)
    return Step(state, Changes.between(before, state, reasons))


def _joined(state: State, batch: Batch, pin: object) -> State:
    """Return the state with a batch at the end of its memory, and in no kept set."""
    memory, size = state.memory, len(batch)
    positions, (pinned, ids_to_pin) = state.seen + batch.rows, batch.pins(pin)
    ids = positions.astype(object) if batch.ids is None else batch.ids
    _check_ids(ids, memory)
    arrived = Memory(
        positions=positions,
        values=batch.values,
        targets=batch.targets,
        ticks=np.full(size, memory.ticks[-1:].sum() + min(size, LEAST_STEP)),
        lots=np.random.default_rng([state.settings.random_state, state.seen, 0]).random(size),
        pinned=pinned,
        ids=ids,
        records=np.full(size, None),
    )
    joined = replace(
        state,
        coding=batch.coding,
        memory=memory.followed_by(arrived),
        sets={name: each.with_room_for(size) for name, each in state.sets.items()},
        seen=state.seen + batch.given,
        largest_batch=max(state.largest_batch, size),
    )
    return pinning(joined, ids_to_pin)


def _check_ids(ids: Any, memory: Memory) -> None:
    if pd.isna(ids).any():
        raise InputError("A case has no id. Give each case one.")
    distinct = set(ids.tolist())
    if len(distinct) < len(ids):
        repeated = ids[pd.Index(ids).duplicated()][0]
        raise InputError(f"Several cases of the batch have the id {repeated!r}. Give each its own.")
    if known := distinct.intersection(memory.ids.tolist()):
        raise InputError(
            f"The batch repeats {len(known):,} of the ids that were learned before, such as "
            f"{min(known, key=str)!r}. Give only new cases; to correct an old one, relabel it or "
            "retract it."
        )


def pinning(state: State, ids: list[Any]) -> State:
    """Return the state with more cases pinned. The next search will let them in."""
    memory = state.memory
    if ids:
        if strays := sorted(set(map(str, ids)) - set(map(str, memory.ids))):
            raise InputError(f"Cannot pin {strays[0]!r}: no remembered case has that id.")
        memory = memory.with_columns(pinned=memory.pinned | _found(memory, ids, "pin"))
    if (count := np.count_nonzero(memory.pinned)) > state.settings.keep:
        raise InputError(
            f"{count:,} cases would be pinned, and only {state.settings.keep:,} are kept. Pin "
            "fewer, or keep more."
        )
    return replace(state, memory=memory)


def _found(memory: Memory, ids: list[Any], verb: str) -> Mask:
    """Return which cases have these ids. One that was forgotten looks just like a mistyped one."""
    if not ids:
        return mask_of([], len(memory))
    known, wanted = list(map(str, memory.ids)), set(map(str, ids))
    if strays := sorted(wanted.difference(known)):
        warnings.warn(
            f"There was nothing to {verb} for {_listed(strays)}: no remembered case has such an "
            f"id. Ids look like {known[-1]!r}.",
            Caution,
            stacklevel=4,
        )
    return np.array([each in wanted for each in known])


def _relabelled(state: State, labels: Mapping[Any, Any]) -> State:
    memory, by_id = state.memory, {str(id): label for id, label in labels.items()}
    rows = np.flatnonzero(_found(memory, list(by_id), "relabel"))
    if len(rows) == 0:
        return state
    new_labels = as_labels([by_id[str(id)] for id in memory.ids[rows]])
    if pd.isna(new_labels).any():
        raise InputError("A new label is missing. To remove a case, retract it.")
    targets = memory.targets.copy()
    coding, targets[rows] = state.coding.with_targets(new_labels)
    memory = memory.with_columns(targets=targets)
    return _without_lists(replace(state, coding=coding, memory=memory))


def _with_new_scaling(state: State) -> State:
    coding, values = state.coding.pruned(state.memory.values, {})
    memory, settings = state.memory.with_columns(values=values), state.settings
    scaling = state.scaling.refitted(coding.case_base(memory), settings.vote, settings.random_state)
    monitor = state.monitor.rescaled()
    return _without_lists(
        replace(state, coding=coding, memory=memory, scaling=scaling, monitor=monitor)
    )


def _without_lists(state: State) -> State:
    return replace(state, sets={name: KeptSet(each.kept) for name, each in state.sets.items()})


def _forgetting(state: State) -> State:
    """Return the state within the limit on its memory."""
    memory, limit = state.memory, state.settings.memory_limit(state.largest_batch)
    if len(memory) <= limit:
        return state
    held = np.any([memory.pinned, *(each.kept for each in state.sets.values())], axis=0)
    classes = (memory.targets * (not state.coding.numeric)).astype(np.int64)
    state = _keeping(state, memory.lasting(limit, held, classes))
    sizes = [len(known) for known in state.coding.categories if known is not None]
    return _pruned(state) if max(sizes, default=0) > 2 * limit else state


def _keeping(state: State, rows: Mask) -> State:
    sets = {name: each.take(rows) for name, each in state.sets.items()}
    return replace(state, memory=state.memory.take(np.flatnonzero(rows)), sets=sets)


def _pruned(state: State) -> State:
    coding, values = state.coding.pruned(state.memory.values, state.scaling.learned_categories)
    return replace(state, coding=coding, memory=state.memory.with_columns(values=values))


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
        yield f"New class{'es' * (len(new) > 1)}: {_listed(list(new))}."
    if len(before.memory):
        yield from before.scaling.cautions(batch.values, batch.coding.names)


def _listed(names: list[Any]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more
