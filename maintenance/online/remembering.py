"""Changes to what a state remembers. The kept sets are mended afterwards, by a search."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Mask
from cbr.cases.casebase import CaseBase
from cbr.cases.table import Table
from cbr.cases.targets import as_labels
from cbr.errors import InputError
from cbr.similarity.sentences import cache
from maintenance.online.batch import Batch, solutions_like
from maintenance.online.memory import Memory, joined_labels, rebuilt
from maintenance.online.scaling import Scaling
from maintenance.online.shares import Tally
from maintenance.online.state import State


def joined(state: State, batch: Batch) -> State:
    """Return the state with a batch at the end of its memory, and in no kept set."""
    arrived = Memory.of(batch, state.seen, int(state.memory.ticks.max()))
    return replace(
        state,
        memory=state.memory.followed_by(arrived),
        sets={name: each.with_room_for(len(batch)) for name, each in state.sets.items()},
        seen=state.seen + batch.given,
        largest_batch=max(state.largest_batch, len(batch)),
    )


def pinning(state: State, pin: Collection[Any], batch: Batch | None = None) -> State:
    """Return the state with more cases pinned: by id, or by a mask of the batch that just came."""
    memory = state.memory
    if not pin:
        return state
    return replace(state, memory=replace(memory, pinned=memory.pinned | memory.marked(pin, batch)))


def relabelled(state: State, labels: Mapping[Any, Any]) -> State:
    """Return the state with new labels, given by id."""
    memory, by_id = state.memory, {str(id): label for id, label in labels.items()}
    cases, rows = memory.cases, np.flatnonzero(memory.having(by_id))
    if len(rows) == 0:
        return state
    given = as_labels([by_id[str(id)] for id in cases.ids[rows]])
    if pd.isna(given).any():
        raise InputError("A new label is missing. To remove a case, retract it.")
    new = solutions_like(cases, given).labels
    every = joined_labels(cases.labels, new)[: len(cases)]
    every[rows] = new
    records = memory.records and memory.records.relabelled(
        dict(zip(rows.tolist(), new, strict=True))
    )
    memory = replace(memory, cases=rebuilt(cases, labels=every), records=records)
    return _without_names_of(cases, _without_lists(replace(state, memory=memory)))


def retracting(state: State, ids: Collection[Any]) -> State:
    """Return the state without some cases, or any value, category or class that only they had."""
    known, going = state.memory.cases, state.memory.having(ids)
    if going.all():
        raise InputError("That would retract every case. Start afresh instead.")
    if not going.any():
        return state
    for attribute, at in zip(known.schema.attributes, known.schema.starts, strict=True):
        if attribute.model is not None:
            cache.forget(known.values[going, at : at + attribute.width])
    state = _pruned(_keeping(state, ~going))
    scaling, cases = state.scaling, state.memory.cases
    if not scaling.can_be_refitted:
        state = with_scaling(state, scaling.with_ranges_of(cases))
    elif not (state.reasoner.needs_saving or scaling.is_learned):  # No measure depends on it.
        state = with_scaling(state, scaling.refitted(cases, state.settings.random_state))
    elif scaling.may_tell_of(known.values[going], cases):
        state = refitted(state)
    return _without_names_of(known, state)


def refitted(state: State) -> State:
    """Return the state with its metric fitted to the remembered cases."""
    state = _pruned(state, keeps_learned=False)
    scaling = state.scaling.refitted(state.memory.cases, state.settings.random_state)
    return with_scaling(replace(state, monitor=state.monitor.rescaled()), scaling)


def with_scaling(state: State, scaling: Scaling) -> State:
    """Return the state under a scaling, which may be the one that it has."""
    return state if scaling is state.scaling else _without_lists(replace(state, scaling=scaling))


def forgetting(state: State) -> State:
    """Return the state within the limit on its memory."""
    memory, limit = state.memory, state.memory_limit
    if len(memory) <= limit:
        return state
    held = np.any([memory.pinned, *(each.kept for each in state.sets.values())], axis=0)
    state = _keeping(state, memory.lasting(limit, held))
    sizes = [len(known) for known in memory.cases.table.categories if known is not None]
    return _pruned(state) if max(sizes, default=0) > 2 * limit else state


def _keeping(state: State, rows: Mask) -> State:
    sets = {name: each.take(rows) for name, each in state.sets.items()}
    return replace(state, memory=state.memory.take(np.flatnonzero(rows)), sets=sets)


def _without_lists(state: State) -> State:
    return replace(state, sets={name: replace(x, lists=None) for name, x in state.sets.items()})


def _pruned(state: State, keeps_learned: bool = True) -> State:
    """Return the state without the categories that no case has."""
    cases = state.memory.cases
    fixed = state.scaling.metric.learned_categories if keeps_learned else {}
    schema, values = cases.schema.pruned(cases.values, fixed)
    cases = rebuilt(cases, table=Table(values, schema))
    return replace(state, memory=replace(state.memory, cases=cases))


def _without_names_of(earlier: CaseBase, state: State) -> State:
    """Return the state with no mention of a class or a category that only earlier cases had."""
    cases = state.memory.cases

    def names(each: CaseBase) -> set[str]:
        categories = (some for some in each.table.categories if some is not None)
        return {str(name) for some in categories for name in some}

    labels = set(map(str, earlier.classes)) - set(map(str, cases.classes))
    gone = labels | (names(earlier) - names(cases))

    def unnamed(sentences: list[str]) -> list[str]:
        return [each for each in sentences if not any(repr(name) in each for name in gone)]

    history = tuple(
        replace(x, shifts=unnamed(x.shifts), falls=unnamed(x.falls), notes=unnamed(x.notes))
        for x in state.history
    )
    counts = {label: each for label, each in state.tally.counts.items() if label not in labels}
    monitor = state.monitor.without(labels)
    return replace(state, history=history, tally=Tally(counts), monitor=monitor)
