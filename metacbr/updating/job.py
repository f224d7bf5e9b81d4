"""One run of ``metacbr update``: from a state and a file to the next state. Nothing is written.

A state's ``files`` holds the options that its first file was read with, and digests of what it has
learned and written. Its ``last_run`` holds what the outputs of that run need, so that the same
command can write them again.
"""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from cbr.cases.table import Table
from cbr.errors import InputError, unknown
from cbr.files import CaseFile, load
from cbr.solutions import CLASSIFICATION
from maintenance.online import steps
from maintenance.online.changes import ADDED, COLUMNS, RETIRED, RETRACTED
from maintenance.online.memory import Memory, rebuilt
from maintenance.online.state import Settings, State
from maintenance.sizes import count_of
from metacase.result import Result
from metacbr.documents import plain
from metacbr.terminal import Document
from metacbr.updating.batches import FileBatch, check_new, digest_of, first_batch, later_batch
from metacbr.updating.objective import begun, carried_on, options_of, size_for
from metacbr.updating.verdict import verdict_of

_NOT_GIVEN: tuple[object, ...] = (None, [], CLASSIFICATION)
_MOST_DIGESTS = 10_000
_LOWER_SIMILARITIES = (
    "With fewer cases the nearest similarity is lower. If you answer only above a threshold, give "
    "it with --threshold, or it will turn good queries away."
)


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked of one run."""

    file: Path | None = None
    keep: str | None = None
    settings: dict[str, Any] = field(
        default_factory=dict
    )  # The other ``Settings`` that were given.
    reading: dict[str, Any]  # What the columns are.
    layout: dict[str, Any] = field(default_factory=dict)  # How this one file is written.
    tune: bool = False
    again: bool = False
    pin: list[str] = field(default_factory=list)
    retract: list[str] = field(default_factory=list)
    relabel: dict[str, str] = field(default_factory=dict)
    rescale: bool = False

    def corrections_with(self, file: FileBatch | None) -> str:
        """Return a name for the corrections, as made before a certain file."""
        return _digest(file and file.digest, self.retract, self.relabel, self.rescale)

    def digest_with(self, file: FileBatch | None) -> str:
        """Return a name for all that bears on the next state."""
        return _digest(self.corrections_with(file), self.keep, self.settings, self.pin)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The next state, and what only this run can say."""

    state: State
    repeats: int | None = None  # The batch that had the same cases, if the file was passed over.
    is_news: bool = True  # False if the state is as it was.
    retracted: list[str] = field(default_factory=list)
    summary: Document | None = None  # Of the first file.

    def last_run(self) -> Document:
        """Return the last run that changed the state, as plain data."""
        state, run = self.state, self.state.last_run or {"changes": [], "notes": []}
        ids = {_digest(each): each for each in self.retracted}
        changes = [
            each | {"id": ids.get(each["id"])} if each["reason"] == RETRACTED else each
            for each in run["changes"]
        ]
        reasons = {
            kind: Counter(each["reason"] for each in changes if each["change"] == kind)
            for kind in (ADDED, RETIRED)
        }
        return plain(
            {
                "batch": vars(state.history[-1]) if run.get("has_learned") else None,
                "health": verdict_of(state),
                "task": state.cases.task,
                "keep": state.size,
                "k": state.settings.k,
                "reasoner": state.reasoner.key,
                "threshold": state.reasoner.threshold and state.reasoner.threshold.value,
                "needs_saving": state.reasoner.needs_saving,
                "policy": state.policy,
                "kept": len(state.members),
                "remembered": len(state.memory),
                "seen": state.seen,
                **{kind: dict(counts.most_common()) for kind, counts in reasons.items()},
                "changes": changes,
                "warnings": run["notes"],
            }
        )

    def document(self) -> Document:
        """Return the outcome as plain data."""
        nothing: Document = {"batch": None, ADDED: {}, RETIRED: {}, "changes": [], "warnings": []}
        return {
            **({"input": plain(self.summary)} if self.summary else {}),
            **self.last_run(),
            **({} if self.is_news else nothing),
            "repeats": self.repeats,
        }


def start(request: Request, output: Path) -> Outcome:
    """Make a state from the first file."""
    if request.file is None or request.retract or request.relabel or request.rescale:
        raise InputError(
            "There is no such state yet. Check its path, or make it from a file first."
        )
    file = load(request.file, **request.reading, **request.layout)
    first = first_batch(file)
    file.records.check_writable(output)
    keep = None if request.keep is None else _count(request.keep, len(file.cases))
    tuning = {"tune": True, "k": request.settings.get("k")} if request.tune else {}
    step = begun(first.batch, Settings(keep=keep, **request.settings), request.pin, **tuning)
    state = step.state
    if file.cases.metric == "cosine" and not (state.reasoner.threshold or state.kept.all()):
        step.notes.append(_LOWER_SIMILARITIES)
    return Outcome(state=_first_state(step, first, request), summary=file.summary)


def check_updatable(file: CaseFile, settings: Settings, *, is_tuned: bool) -> None:
    """Refuse, before ``maintain`` does its work, what no state could be made of."""
    steps.check_threshold(settings, is_tuned=is_tuned)
    Memory.of(first_batch(file).batch)


def state_after(result: Result, file: CaseFile, request: Request) -> State:
    """Make a state from a run of ``maintain`` on a file."""
    first = first_batch(file)
    return _first_state(carried_on(result, first.batch, None, None), first, request)


def go_on(state: State, request: Request, output: Path) -> Outcome:
    """Make the corrections, and then learn from the file if there is one and it is new."""
    _check_reading(state, request)
    before = state = _with_named_target(state, request.reading["target"])
    new = later_batch(request.file, state, request.layout) if request.file else None
    records = state.memory.records or (new and new.batch.records)
    if not records:
        raise InputError("This state was made in Python and has seen no file. Give it one.")
    records.check_writable(output)
    learned = state.files["learned"] if state.files and not request.again else {}
    repeats, corrections = learned.get(new and new.digest), request.corrections_with(new)
    as_it_was = Outcome(state=state, repeats=repeats, is_news=False, retracted=request.retract)
    if not request.again and (state.last_run or {}).get("digest") == request.digest_with(new):
        return as_it_was
    state, taken = _under(state, request), list[steps.Step]()
    is_new = new and not repeats
    if new and is_new and not request.again:
        check_new(new, state.memory.cases)
    corrects = (
        request.retract or request.relabel or request.rescale
    ) and corrections not in learned
    has_new_pin = not set(request.pin) <= set(map(str, state.cases.ids[state.memory.pinned]))
    if corrects or (not is_new and (has_new_pin or state is not before)):
        asked = _corrections(state, request) if corrects else {}
        taken.append(steps.amend(state, size_for, pin=[] if is_new else request.pin, **asked))
        state = taken[-1].state
    if request.file and new and is_new:
        if taken:  # The corrections may have changed the schema.
            new = later_batch(request.file, state, request.layout)
        taken.append(steps.learn(state, new.batch, size_for, [*request.pin, *new.pinned]))
    if not taken:
        return as_it_was
    return Outcome(state=_recorded(taken, new, request), repeats=repeats, retracted=request.retract)


def remembering(state: State, key: str, digests: dict[str, Any]) -> State:
    """Return the state, knowing more that was ``learned`` or ``written``."""
    files = state.files or {"reading": {}, "learned": {}, "written": {}}
    recent = list((files[key] | digests).items())[-_MOST_DIGESTS:]
    return replace(state, files={**files, key: dict(recent)})


def _first_state(step: steps.Step, first: FileBatch, request: Request) -> State:
    reading = plain(request.reading | {"tune": request.tune, "keep": request.keep})
    state = replace(step.state, files={"reading": reading, "learned": {}, "written": {}})
    return _recorded([step._replace(state=state)], first, request)


def _recorded(taken: list[steps.Step], file: FileBatch | None, request: Request) -> State:
    """Return the state after some steps, with what it takes to know the run again."""
    state = taken[-1].state
    changes = [
        dict(zip(COLUMNS[1:], row, strict=True))
        for step in taken
        for row in zip(*(step.changes[name] for name in COLUMNS[1:]), strict=True)
    ]
    for each in changes:
        if each["reason"] == RETRACTED:  # Only the same command can tell the id again.
            each["id"] = _digest(str(each["id"]))
    has_learned = any(step.has_batch for step in taken)
    if file is not None:
        names = [request.corrections_with(file), *([file.digest] if has_learned else [])]
        state = remembering(state, "learned", dict.fromkeys(names, state.history[-1].batch))
    run = {
        "digest": request.digest_with(file),
        "has_learned": has_learned,
        "changes": changes,
        "notes": [note for step in taken for note in step.notes],
    }
    return replace(state, last_run=plain(run))


def _digest(*parts: object) -> str:
    return digest_of(json.dumps(parts, sort_keys=True).encode())


def _count(keep: str, total: int) -> int:
    """A count may be more than the cases so far, and a share is of those."""
    return count_of(keep, total if "%" in keep else 2**62)


def _check_reading(state: State, request: Request) -> None:
    """What only the first run can say must agree."""
    first = state.files["reading"] if state.files else {}
    for name, value in plain(request.reading).items():
        agrees = value in (*_NOT_GIVEN, first.get(name))
        own = {"metric": state.scaling.name, "task": state.cases.task, "id": state.cases.schema.id}
        if not (agrees or value == own.get(name) or (name == "target" and not first)):
            raise InputError(
                f"The state was made with another --{name.replace('weights', 'weight')}, which "
                "cannot change. Leave it out, or make a new state."
            )
    if request.tune and not first.get("tune"):
        raise InputError("--tune works only on the call that makes the state. Leave it out.")
    if request.keep and "%" in request.keep and request.keep != first.get("keep"):
        raise InputError(
            f"A share is only for the first file. Leave out --keep to stay at {state.size:,} "
            "cases, or give a count."
        )


def _under(state: State, request: Request) -> State:
    """Return the state with this run's settings. A new aim replaces one that it excludes."""
    given = dict(request.settings)
    if request.keep is not None and "%" not in request.keep:
        given = {"max_loss": None, **given, "keep": _count(request.keep, state.seen)}
    elif "max_loss" in given:
        given = {"keep": None, "aggressive": False, **given}
    if {"threshold", "max_error"} & request.settings.keys():
        given = {"threshold": None, "max_error": None, **given}
    if "aggressive" in request.settings:
        given = {"max_loss": None, **given}
    settings = replace(state.settings, **given)
    options_of(settings)
    return steps.under(state, settings)


def _with_named_target(state: State, target: str | None) -> State:
    """Labels that were given in Python have no column name until the user says it."""
    cases, schema = state.memory.cases, state.memory.cases.schema
    if schema.target.name or schema.order:
        return state
    if not target:
        raise InputError("This state was made in Python. Name the labels' column with --target.")
    cases = rebuilt(cases, table=Table(cases.values, schema.with_target_named(target)))
    return replace(state, memory=replace(state.memory, cases=cases))


def _corrections(state: State, request: Request) -> dict[str, Any]:
    """An id or a label that is typed on the command line is more likely a slip than news."""
    cases = state.memory.cases
    if strays := state.memory.strays([*request.retract, *request.relabel]):
        raise InputError(
            f"No remembered case has the id {strays[0]!r}, so it cannot be corrected. It may have "
            f"been forgotten or retracted already. Ids look like {cases.ids[-1]!r}."
        )
    known = list(map(str, cases.classes))
    for label in request.relabel.values():
        if cases.solutions.has_classes and label not in known:
            raise unknown("class", label, known)
        if cases.solutions.is_averaged and pd.isna(pd.to_numeric(label, errors="coerce")):
            raise InputError(f"The target holds numbers, such as 7.5, and {label!r} is none.")
    return {"retract": request.retract, "relabel": request.relabel, "rescale": request.rescale}
