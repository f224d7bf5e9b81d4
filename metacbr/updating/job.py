"""One run of ``metacbr update``: from a state and a file to the next state. Nothing is written."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.errors import InputError, unknown
from cbr.files import CaseFile, load
from maintenance.sizes import count_of
from metacase.lifelong import remembering, steps
from metacase.lifelong.changes import ADDED, COLUMNS, RETIRED, Changes
from metacase.lifelong.state import Settings, State
from metacbr.documents import plain
from metacbr.maintaining import maintain
from metacbr.terminal import Document
from metacbr.updating.batches import FileBatch, Files, with_true_records

_NOT_GIVEN: tuple[object, ...] = (None, [], "classification")


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked of one run."""

    file: Path | None
    keep: str | None
    settings: dict[str, Any]  # Those of the other ``Settings`` that were given.
    reading: dict[str, Any]  # What the columns are.
    layout: dict[str, Any]  # How this one file is written.
    tune: bool = False
    again: bool = False
    pin: list[str] = field(default_factory=list)
    retract: list[str] = field(default_factory=list)
    relabel: dict[str, str] = field(default_factory=dict)
    rescale: bool = False


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The next state, and how it came about."""

    state: State
    changes: list[Changes]
    learned: bool = False  # Whether the last entry of the history is this run's.
    repeats: int | None = None  # The batch that had the same cases, if the file was passed over.
    summary: Document | None = None  # Of the first file.
    notes: list[str] = field(default_factory=list)

    def changes_table(self) -> pd.DataFrame:
        """Return the cases that were added and retired."""
        tables = [each.table() for each in self.changes if len(each.positions)]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
        return table.drop(columns="position")

    def document(self) -> Document:
        """Return the outcome as plain data."""
        state, table = self.state, self.changes_table()
        entry = state.history[-1] if self.learned else None
        reasons = {
            kind: Counter(table["reason"][table["change"] == kind]) for kind in (ADDED, RETIRED)
        }
        return plain(
            {
                **({"input": self.summary} if self.summary else {}),
                "batch": entry and vars(entry),
                "repeats": self.repeats,
                "task": state.coding.task,
                "keep": state.settings.keep,
                "k": state.settings.k,
                "policy": state.policy,
                "kept": len(state.served),
                "remembered": len(state.memory),
                "seen": state.seen,
                **{kind: dict(counts.most_common()) for kind, counts in reasons.items()},
                "changes": table,
                "warnings": [*self.notes, *(entry.shifts + entry.notes if entry else [])],
            }
        )


def start(request: Request) -> Outcome:
    """Make a state from the first file."""
    if request.file is None or request.retract or request.relabel or request.rescale:
        raise InputError(
            "There is no such state yet. Check its path, or make it from a file first."
        )
    file = load(request.file, **request.reading, **request.layout)
    first = FileBatch.first(file)
    step = _first_step(file, first, request)
    asked = request.reading | {"tune": request.tune, "keep": request.keep}
    files = Files(form=first.excerpts.form(), reading=plain(asked))
    # The reader's caution says that unlabelled cases are kept, which is not so here.
    cautions = [each for each in file.summary["cautions"] if "no label:" not in each]
    has_structure = file.cases.groups is not None or file.cases.times is not None
    return Outcome(
        state=first.recorded_in(step.state, files),
        changes=[step.changes],
        learned=True,
        summary=file.summary | {"cautions": cautions},
        notes=["Updates take the rows in the file's order, and do not use groups or times."]
        * has_structure,
    )


def go_on(state: State, request: Request) -> Outcome:
    """Make the corrections, and then learn from the file if there is one and it is new."""
    state = _under(state, request)
    new = request.file and FileBatch.later(request.file, state, request.layout)
    files = Files.of(state) or (new and Files(form=new.excerpts.form(), reading={}))
    if not files:
        raise InputError("This state was made in Python and has seen no file. Give it one.")
    repeats = files.learned.get(new.digest) if new and not request.again else None
    to_learn = None if repeats else new
    changes = []
    corrects = request.retract or request.relabel or request.rescale
    if corrects or (not to_learn and _has_news(state, request)):
        corrections = {name: getattr(request, name) for name in ("retract", "relabel", "rescale")}
        _check_labels(request.relabel, state)
        state, changed = steps.amend(state, **corrections, pin=None if to_learn else request.pin)
        changes.append(changed)
        if to_learn and request.file:  # The corrections may have changed the coding.
            to_learn = FileBatch.later(request.file, state, request.layout)
    if to_learn:
        state, changed = steps.learn(state, to_learn.batch, request.pin)
        state = to_learn.recorded_in(state, files)
        changes.append(changed)
    return Outcome(
        state=with_true_records(state, files.form),
        changes=changes,
        learned=bool(to_learn),
        repeats=repeats,
        notes=to_learn.notes if to_learn else [],
    )


def _first_step(file: CaseFile, first: FileBatch, request: Request) -> steps.Step:
    cases, given = file.cases, dict(request.settings)
    keep = None if request.keep is None else _count(request.keep, len(cases))
    if keep is not None and not request.tune:
        blank = steps.blank(cases, Settings(keep=keep, **given))
        return steps.learn(blank, first.batch, request.pin)
    memory = given.pop("memory", None)
    pinned = np.isin(np.asarray(first.batch.ids, dtype=str), request.pin)
    result = maintain(cases, keep=keep, tune=request.tune, reasoner="saved", pin=pinned, **given)
    step = steps.from_result(result, first.batch, steps.settings_for(result, keep, memory))
    return step._replace(state=remembering.pinning(step.state, request.pin))


def _count(keep: str, total: int) -> int:
    """A count may be more than the cases so far, and a share is of those."""
    return count_of(keep, total if "%" in keep else 2**62)


def _under(state: State, request: Request) -> State:
    """Return the state with this run's settings. What only the first run can say must agree."""
    files, given = Files.of(state), dict(request.settings)
    for name, value in plain(request.reading).items():
        is_as_before = value in _NOT_GIVEN or (name, value) == ("metric", state.scaling.name)
        if files and files.reading and not is_as_before and value != files.reading.get(name):
            raise InputError(
                f"The state was made with another --{name.replace('weights', 'weight')}, which "
                "cannot change. Leave it out, or make a new state."
            )
    if request.tune and not (files and files.reading.get("tune")):
        raise InputError("--tune works only on the call that makes the state. Leave it out.")
    if request.keep is not None and "%" not in request.keep:
        given["keep"] = _count(request.keep, state.seen)
    elif request.keep not in (None, files and files.reading.get("keep")):
        raise InputError(
            f"A share is only for the first file. Leave out --keep to stay at "
            f"{state.settings.keep:,} cases, or give a count."
        )
    state = replace(state, settings=replace(state.settings, **given))
    return _with_named_target(state, request.reading["target"])


def _with_named_target(state: State, target: str | None) -> State:
    """Labels that were given in Python have no column name until the user says it."""
    schema = state.coding.schema
    if schema.target.name or schema.order:
        return state
    if not target:
        raise InputError("This state was made in Python. Name the labels' column with --target.")
    return replace(state, coding=replace(state.coding, schema=schema.with_target_named(target)))


def _has_news(state: State, request: Request) -> bool:
    """Say whether a run with no new cases has a pin or a size to act on."""
    pinned = set(map(str, state.memory.ids[state.memory.pinned]))
    size = max(each.kept.sum() for each in state.sets.values())
    is_resized = request.keep is not None and size != min(state.settings.keep, len(state.memory))
    return bool(is_resized or set(request.pin) - pinned)


def _check_labels(labels: dict[str, str], state: State) -> None:
    """A label that is typed on the command line is more likely a slip than a new class."""
    known = list(map(str, state.coding.classes))
    for label in labels.values():
        if not state.coding.numeric and label not in known:
            raise unknown("class", label, known)
        if state.coding.numeric and pd.isna(pd.to_numeric(label, errors="coerce")):
            raise InputError(f"The target holds numbers, such as 7.5, and {label!r} is none.")
