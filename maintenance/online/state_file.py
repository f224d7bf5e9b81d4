"""A state as one versioned file. Its keys are described in docs/reference/stored-files.md."""

from dataclasses import fields
from typing import Any

import numpy as np

from cbr.cases.stored_cases import cases_from, cases_record
from cbr.files import Records
from cbr.runtime.archive import Record, archive_bytes, opened_archive
from cbr.runtime.storage import FilePath
from cbr.similarity.learned import Similarity
from maintenance.online.memory import COLUMNS, Memory, rebuilt
from maintenance.online.migrations import upgraded
from maintenance.online.monitor import Estimate, Monitor
from maintenance.online.policies import POLICIES, PolicySet
from maintenance.online.prequential import PrequentialScores
from maintenance.online.scaling import Scaling
from maintenance.online.shares import Tally
from maintenance.online.state import Entry, Settings, State
from maintenance.search.swaps import NOBODY, Lists

_KIND, _VERSION = "state", 2
_AS_THEY_ARE = (
    *("size", "chosen_threshold", "seen", "learned", "is_calm", "resize_at"),
    *("largest_batch", "searches", "files", "last_run"),
)


def state_bytes(state: State) -> bytes:
    """Return the file of a state."""
    memory, scaling, costs = state.memory, state.scaling, state.settings.class_weight
    cases, records = memory.cases, memory.records
    record = {
        "settings": _fields(
            state.settings, class_weight=costs and {str(x): costs[x] for x in costs}
        ),
        "cases": cases_record(scaling.applied_to(cases)),
        "memory": {
            **{name: getattr(memory, name) for name in COLUMNS},
            "weights": cases.weights,
            "tolerance": cases.solutions.given_tolerance,
            "groups": None if cases.groups is None else cases.groups.tolist(),
            "records": None if records is None else records.stored(),
        },
        "scaling": {
            "tuned": scaling.tuned and _fields(scaling.tuned),
            **{name: getattr(scaling, name) for name in ("fitted_to", "low", "high")},
        },
        "sets": {name: _fields(each) for name, each in state.sets.items()},
        "standings": _fields(state.prequential, policies=list(POLICIES)),
        "tally": state.tally.counts,
        "monitor": _fields(state.monitor, labels=state.monitor.labels.tolist()),
        "history": list(map(_fields, state.history)),
        **{name: getattr(state, name) for name in _AS_THEY_ARE},
    }
    return archive_bytes(_KIND, _VERSION, record)


def read_state(path: FilePath) -> State:
    """Return the state that a file holds."""
    with opened_archive(path, _KIND, _VERSION) as stored:
        record = upgraded(stored)
        cases, memory = cases_from(record["cases"]), record["memory"]
        scaling, sets = record["scaling"], record["sets"]
        served = {"kept": sets[record["standings"]["served"]]["kept"], "lists": None}
        state = State(
            settings=Settings(**record["settings"]),
            scaling=Scaling(
                **scaling | {"tuned": scaling["tuned"] and Similarity(**scaling["tuned"])},
                metric=cases.fitted_metric,
                name=cases.metric,
            ),
            memory=Memory(
                cases=rebuilt(
                    cases,
                    ids=cases.ids.astype(object),
                    groups=memory["groups"] and np.array(memory["groups"], dtype=object),
                    weights=memory["weights"],
                    tolerance=memory["tolerance"],
                ),
                records=memory["records"] and Records.restored(memory["records"]),
                **{name: memory[name] for name in COLUMNS},
            ),
            sets={name: _kept_set(sets.get(name, served)) for name in POLICIES},
            prequential=_prequential(record["standings"]),
            tally=Tally(record["tally"]),
            monitor=_monitor(record["monitor"]),
            history=tuple(Entry(**each) for each in record["history"]),
            **{name: record[name] for name in _AS_THEY_ARE},
        )
        if not _is_consistent(state):
            raise ValueError("its parts do not fit each other")
        return state


def _fields(record: Any, **replaced: object) -> Record:
    return {each.name: getattr(record, each.name) for each in fields(record)} | replaced


def _kept_set(record: Record) -> PolicySet:
    parts: Record = {"lists": record["lists"] and Lists(*record["lists"])}
    return PolicySet(**record | parts)


def _monitor(record: Record) -> Monitor:
    usual = {name: Estimate(*each) for name, each in record["usual"].items()}
    parts: Record = {"usual": usual, "labels": np.array(record["labels"], dtype=str)}
    return Monitor(**record | parts)


def _prequential(record: Record) -> PrequentialScores:
    """If the policies are no longer those of the file, all start level."""
    if record.pop("policies") == list(POLICIES):
        return PrequentialScores(**record)
    return PrequentialScores(served=record["served"])


def _is_consistent(state: State) -> bool:
    """Check the shapes and the indices that the kernels trust."""
    memory, size = state.memory, len(state.memory.cases)
    lists = [each.lists for each in state.sets.values() if each.lists is not None]
    return (
        all(len(getattr(memory, name)) == size for name in COLUMNS)
        and (memory.records is None or len(memory.records) == size)
        and all(each.kept.shape == (size,) and each.kept.any() for each in state.sets.values())
        and all(rows.shape == apart.shape and len(rows) <= size for rows, apart in lists)
        and all(np.all((rows >= NOBODY) & (rows < size)) for rows, _ in lists)
        and state.policy in POLICIES
    )
