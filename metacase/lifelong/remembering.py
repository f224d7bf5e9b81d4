"""Changes to what a state remembers. The kept sets are mended afterwards, by a search."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Mask, mask_of
from cbr.cases.targets import as_labels
from cbr.errors import Caution, InputError
from metacase.lifelong.arrivals import Batch
from metacase.lifelong.memory import LEAST_STEP, Memory
from metacase.lifelong.search import KeptSet
from metacase.lifelong.state import State

_MOST_NAMED = 5


def joined(state: State, batch: Batch, pin: object) -> State:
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
    grown = replace(
        state,
        coding=batch.coding,
        memory=memory.followed_by(arrived),
        sets={name: each.with_room_for(size) for name, each in state.sets.items()},
        seen=state.seen + batch.given,
        largest_batch=max(state.largest_batch, size),
    )
    return pinning(grown, ids_to_pin)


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
            f"There was nothing to {verb} for {listed(strays)}: no remembered case has such an "
            f"id. Ids look like {known[-1]!r}.",
            Caution,
            stacklevel=5,
        )
    return np.array([each in wanted for each in known])


def retracting(state: State, ids: list[Any]) -> State:
    """Return the state without some cases, or any category that only they had."""
    going = _found(state.memory, ids, "retract")
    if going.all():
        raise InputError("That would retract every case. Start afresh instead.")
    return _pruned(_keeping(state, ~going)) if going.any() else state


def relabelled(state: State, labels: Mapping[Any, Any]) -> State:
    """Return the state with new labels, given by id."""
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


def with_new_scaling(state: State) -> State:
    """Return the state with its metric fitted to the remembered cases."""
    coding, values = state.coding.pruned(state.memory.values, {})
    memory, settings = state.memory.with_columns(values=values), state.settings
    scaling = state.scaling.refitted(coding.case_base(memory), settings.vote, settings.random_state)
    monitor = state.monitor.rescaled()
    return _without_lists(
        replace(state, coding=coding, memory=memory, scaling=scaling, monitor=monitor)
    )


def _without_lists(state: State) -> State:
    return replace(state, sets={name: KeptSet(each.kept) for name, each in state.sets.items()})


def forgetting(state: State) -> State:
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


def listed(names: list[Any]) -> str:
    """Return the first few names, for a message."""
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    return ", ".join(map(repr, names[:_MOST_NAMED])) + more
