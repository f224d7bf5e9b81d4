"""A state as one versioned file. Its keys are described in docs/reference/stored-files.md."""

from dataclasses import fields
from typing import Any

import numpy as np

from cbr.arrays import Array
from cbr.cases.stored_schema import schema_from, schema_record, schema_record_of_version_1
from cbr.reasoners.records import metric_from, metric_record
from cbr.runtime.archive import Record, archive_bytes, opened_archive
from cbr.runtime.storage import FilePath
from cbr.search.kernels import MATRIX
from cbr.similarity.learned import Similarity
from metacase.lifelong.coding import Coding
from metacase.lifelong.memory import Memory
from metacase.lifelong.monitor import Baseline, Monitor
from metacase.lifelong.policies import POLICIES
from metacase.lifelong.scaling import Scaling
from metacase.lifelong.search import KeptSet
from metacase.lifelong.standings import Standings
from metacase.lifelong.state import Entry, Settings, State
from metacase.lifelong.swaps import NOBODY, Lists

_KIND, _VERSION = "state", 1
_SCALARS = (str, int, float, np.integer, np.floating, np.bool_)
_AS_THEY_ARE = ("seen", "largest_batch", "searches", "files")


def state_bytes(state: State) -> bytes:
    """Return the file of a state."""
    coding, scaling, memory = state.coding, state.scaling, state.memory
    ids = [each if isinstance(each, _SCALARS) else str(each) for each in memory.ids]
    record = {
        "settings": _fields(state.settings),
        "coding": {"task": coding.task, "schema": schema_record(coding.schema)},
        "scaling": _fields(
            scaling,
            metric=metric_record(scaling.metric),
            tuned=scaling.tuned and _fields(scaling.tuned),
        ),
        "memory": _fields(memory, ids=ids, records=memory.records.tolist()),
        "sets": {name: _fields(each) for name, each in state.sets.items()},
        "standings": _fields(state.standings),
        "monitor": _fields(state.monitor),
        "history": list(map(_fields, state.history)),
        **{name: getattr(state, name) for name in _AS_THEY_ARE},
    }
    return archive_bytes(_KIND, _VERSION, record)


def read_state(path: FilePath) -> State:
    """Return the state that a file holds."""
    with opened_archive(path, _KIND, _VERSION) as record:
        memory, monitor = record["memory"], record["monitor"]
        objects = {name: _objects(memory[name]) for name in ("ids", "records")}
        baselines = {name: Baseline(*each) for name, each in monitor["baselines"].items()}
        state = State(
            settings=Settings(**record["settings"]),
            coding=_coding(record["coding"]),
            scaling=_scaling(record["scaling"]),
            memory=Memory(**memory | objects),
            sets={name: _kept_set(record["sets"][name]) for name in POLICIES},
            standings=Standings(**record["standings"]),
            monitor=Monitor(baselines=baselines, losses=monitor["losses"]),
            history=tuple(Entry(**each) for each in record["history"]),
            **{name: record[name] for name in _AS_THEY_ARE},
        )
        if not _hangs_together(state):
            raise ValueError("its parts do not fit each other")
        return state


def _fields(record: Any, **replaced: object) -> Record:
    return {each.name: getattr(record, each.name) for each in fields(record)} | replaced


def _objects(values: list[object]) -> Array:
    return np.fromiter(values, dtype=object, count=len(values))


def _coding(record: Record) -> Coding:
    if "parsing" in record:
        parts = record["parsing"], record["categories"], record["classes"]
        record["schema"] = schema_record_of_version_1(*parts)
    return Coding(task=record["task"], schema=schema_from(record["schema"]))


def _scaling(record: Record) -> Scaling:
    tuned = record["tuned"] and Similarity(**record["tuned"])
    fitted: Record = {"metric": metric_from(record["metric"]), "tuned": tuned}
    return Scaling(**record | fitted)


def _kept_set(record: Record) -> KeptSet:
    return KeptSet(record["kept"], record["lists"] and Lists(*record["lists"]))


def _hangs_together(state: State) -> bool:
    """Check the shapes and the indices that the kernels trust."""
    memory, metric, size = state.memory, state.scaling.metric, len(state.memory)
    encoded = memory.values[:1]
    for encoding in metric.encodings:
        encoded = encoding(encoded)
    are_codes = np.isin(memory.targets, np.arange(len(state.coding.classes))).all()
    lists = [each.lists for each in state.sets.values() if each.lists is not None]
    return (
        all(len(column) == size for column in _fields(memory).values())
        and memory.values.shape[1] == len(state.coding.names) == len(state.coding.categories)
        and metric.rule.shape == (4, encoded.shape[1])
        and metric.form in range(MATRIX)
        and (state.coding.numeric or bool(are_codes))
        and all(each.kept.shape == (size,) and each.kept.any() for each in state.sets.values())
        and all(near.shape == lengths.shape and len(near) <= size for near, lengths in lists)
        and all(np.all((near >= NOBODY) & (near < size)) for near, _ in lists)
        and state.standings.served in range(len(POLICIES))
    )
