"""Scoring candidates on many data sets, for ``learn`` and ``compare`` alike.

The outcomes are meta-cases, and a meta-case base is their store. Each figure is stored with a
digest of the data, the seed and the code that made it, and is reused while that stays the same.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints, sha256_of
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.errors import InputError, whole_number
from cbr.runtime.plugins import code_digest, our_digest
from cbr.runtime.runner import Workers, run_each
from cbr.runtime.storage import FilePath
from cbr.similarity.registry import LEARNERS
from complexity import describe, plug_in_measures
from maintenance.editor import Editor, is_built_in, parts_of
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCase, MetaCaseBase
from metacase.base.migrations import Document
from metacase.base.store import add_to_file, load_if_present
from metacase.candidates import Candidate
from metacase.careful import curves
from metacase.retain.datasets import DataSet, shuffled_rows
from metacase.retain.outcomes import outcomes_of
from metacase.retain.splits import training_and_held_out
from metacase.retrieve.features import description_of
from metacase.tuning import worth_remembering

_LEAST_CASES = 6
_PROBES = 8  # Queries whose distances stand for a built-in or learned metric.

_Subject = Candidate | str  # What has a figure in a meta-case: a candidate, or a measure's key.
_Digests = Mapping[_Subject, str | None]  # None if the figure was stored without one.


@dataclass(frozen=True)
class Protocol:
    """How meta-cases are drawn: one for each of ``splits`` seeded shuffles of a data set."""

    splits: int = 5
    max_rows: int = 1000
    k: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in {"splits": 1, "max_rows": _LEAST_CASES, "k": 1, "seed": 0}.items():
            whole_number(name, getattr(self, name), least)

    def rows(self, cases: CaseBase, seed: int) -> Ints:
        """Return the positions of the cases that a seed draws."""
        return shuffled_rows(len(cases), seed, self.max_rows)

    def draws(self, cases: CaseBase) -> Iterator[tuple[int, CaseBase, Split]]:
        """Yield each seed, the cases that it draws, and their split."""
        for seed in range(self.seed, self.seed + self.splits):
            rows = self.rows(cases, seed)
            yield seed, cases.take(rows), Split.of(cases, *training_and_held_out(cases, rows, seed))


@dataclass(frozen=True, kw_only=True)
class Study:
    """What is wanted of each data set."""

    candidates: Sequence[Candidate]
    task: str
    protocol: Protocol
    describes: bool = False  # Whether the meta-cases get features too.
    curves: bool = False  # Whether the careful editors are scored too, at every size.
    tunes: bool = False  # Whether the similarities that tuning tries are scored too.


@dataclass(kw_only=True)
class Scored:
    """What became of one data set. Editors and measures are given by name."""

    about: dict[str, object]  # Its cases, attributes and target.
    keys: list[tuple[object, ...]] = field(default_factory=list)  # Of its meta-cases.
    new: Document = field(default_factory=dict)  # A meta-case base of what was computed.
    reused: list[str] = field(default_factory=list)  # Once for each meta-case.
    failures: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Scores:
    """The meta-cases, old and new, and what became of each data set, by name."""

    base: MetaCaseBase
    scored: dict[str, Scored]
    unusable: dict[str, str]
    warnings: list[str]


def score(
    sets: Sequence[DataSet],
    study: Study,
    path: FilePath | None,
    workers: Workers,
    refresh: bool = False,
) -> Scores:
    """Compute what the file lacks, or holds stale, and add each data set when it is finished.

    With no file nothing is kept, and with ``refresh`` nothing is reused.
    """
    stored = MetaCaseBase() if path is None else load_if_present(path)
    held = {case.key: {} if refresh else _digests_in(case) for case in stored.cases}
    made: list[MetaCase] = []

    def save(name: str, scored: Scored) -> None:
        cases = MetaCaseBase.from_document(scored.new).cases
        made.extend(cases)
        if cases and path is not None:
            add_to_file(path, cases, **asdict(study.protocol))

    code = {each: _plug_in_code(each) for each in study.candidates}
    run = run_each(
        partial(_score_dataset, study, _code_digests(code, study), held),
        {each.name: each for each in sets},
        label="scoring",
        workers=workers,
        finished=save,
        code=[thing for things in code.values() for thing in things],
    )
    base = stored.merged(made) if path is None else load_if_present(path)
    return Scores(base=base, scored=run.results, unusable=run.failures, warnings=run.warnings)


def _digests_in(case: MetaCase) -> _Digests:
    subjects: list[_Subject] = [*case.results, *case.features]
    return {each: case.digests.get(each) for each in subjects}


def _plug_in_code(candidate: Candidate) -> list[object]:
    """Return the classes and parameters of an editor and its parts, unless all are built in."""

    def code_of(editor: Editor) -> list[object]:
        inner = [each for part in parts_of(editor) for each in code_of(part)]
        return [type(editor), *(inner or editor.get_params(deep=False).values())]

    editor = candidate.build()
    return [] if is_built_in(editor) else code_of(editor)


def _code_digests(code: Mapping[Candidate, list[object]], study: Study) -> dict[_Subject, str]:
    """Return a digest of each plug-in. A worker could not: it may not have the source."""
    digests: dict[_Subject, str] = {key: code_digest(*each) for key, each in code.items() if each}
    if study.describes:
        digests |= {key: code_digest(each) for key, each in plug_in_measures(study.task).items()}
    if study.tunes:
        digests |= {
            f"learner {key}": code_digest(each) for key, each in LEARNERS.everything().items()
        }
    return digests


@dataclass(frozen=True, kw_only=True)
class _Freshness:
    """Which figures of one meta-case need not be computed again."""

    split: Split
    seed: int
    plug_ins: Mapping[_Subject, str]
    held: _Digests

    def digest(self, subject: _Subject) -> str:
        text = ascii([self._data, self.seed, our_digest(), self._plug_in(subject)])
        return sha256_of(text)[:12]

    def holds(self, subject: _Subject) -> bool:
        """Say whether a stored figure stands. One with no digest does if it is of our own code."""
        if subject not in self.held:
            return False
        if self.held[subject] is None:
            return self._plug_in(subject) is None
        return self.held[subject] == self.digest(subject)

    def _plug_in(self, subject: _Subject) -> str | None:
        if isinstance(subject, Candidate) and subject.similarity:
            subject = f"learner {subject.similarity.learner}"
        return self.plug_ins.get(subject)

    @cached_property
    def _data(self) -> str:
        """A hash of all that an editor is given, and is scored on."""
        split, base = self.split, self.split.base
        everyone = np.arange(len(base))
        probes = everyone[:_PROBES] if base.measures_values else everyone
        numbers = base.values, base.weights, base.table.nominal, base.distances(probes, everyone)
        texts = base.labels, split.held_out.labels, base.ids, base.groups, base.times
        spelled = ascii([None if each is None else each.tolist() for each in texts])
        return sha256_of(*numbers, split.queries, split.truth, spelled)


def _score_dataset(
    study: Study,
    plug_ins: Mapping[_Subject, str],
    held: Mapping[tuple[object, ...], _Digests],
    dataset: DataSet,
) -> Scored:
    cases, protocol, made = dataset.load(), study.protocol, []
    check_usable(cases, _LEAST_CASES)
    sizes = {"cases": len(cases), "attributes": len(cases.table.names)}
    scored = Scored(about=sizes | {"target": cases.origin and cases.origin.target})
    tuned = worth_remembering(cases) if study.tunes else []
    for seed, drawn, split in protocol.draws(cases):
        about = meta_case_about(
            drawn, dataset=dataset.name, family=dataset.family, split=seed, k=protocol.k
        )
        if held and about.key not in held:
            values = _coded_by_first_appearance(cases)[protocol.rows(cases, seed)]
            released = replace(about, fingerprint=_fingerprint(drawn, values, dataset.name))
            about = released if released.key in held else about
        known = held.get(about.key, {})
        fresh = _Freshness(split=split, seed=protocol.seed, plug_ins=plug_ins, held=known)
        scored.keys.append(about.key)
        scored.reused += dict.fromkeys(str(each) for each in study.candidates if fresh.holds(each))
        features, failed = _features(study, split, seed, fresh) if study.describes else ({}, {})
        sized = curves(split.base, protocol.k) if study.curves else []
        offered = dict.fromkeys([*study.candidates, *sized, *tuned])
        wanted = [each for each in offered if not fresh.holds(each)]
        results, failures = outcomes_of(wanted, split, protocol.seed)
        scored.failures |= failed | {str(each): text for each, text in failures.items()}
        if results or features:
            subjects: Collection[_Subject] = [*results, *(features.keys() & plug_ins.keys())]
            digests = {each: fresh.digest(each) for each in subjects}
            about = replace(about, cases=len(split.base), digests=digests)
            made.append(replace(about, features=features, results=results))
    scored.new = MetaCaseBase(tuple(made)).to_document()
    return scored


def _features(
    study: Study, split: Split, seed: int, fresh: _Freshness
) -> tuple[dict[str, float], dict[str, str]]:
    """Return the features that the meta-case lacks, and the message of each measure that failed."""
    features = {} if fresh.held else description_of(split.base, study.protocol.k, seed)
    failures = {}
    for key in plug_in_measures(study.task):
        if not fresh.holds(key):
            try:
                features[key] = describe(split.base, key, seed)["value"].item()
            except InputError as error:
                failures[key] = str(error)
    return {name: float(f"{value:.5g}") for name, value in features.items()}, failures


def meta_case_about(cases: CaseBase, *, dataset: str, family: str, split: int, k: int) -> MetaCase:
    """Return a meta-case that says which case base it is about, and no more."""
    return MetaCase(
        dataset=dataset,
        family=family,
        split=int(split),
        task=cases.task,
        metric=cases.metric,
        k=int(k),
        cases=len(cases),
        attributes=len(cases.table.names),
        fingerprint=_fingerprint(cases, cases.values, dataset),
    )


def _fingerprint(cases: CaseBase, values: Floats, dataset: str) -> str:
    numbers = np.nan_to_num(values, nan=np.inf), cases.targets, cases.weights
    return sha256_of(*numbers, f"{dataset} {cases.tolerance:.9g}")[:16]


def _coded_by_first_appearance(cases: CaseBase) -> Floats:
    """Return the values as they were coded for the fingerprints in files of versions 1 and 2."""
    values = cases.values.copy()
    for at in np.flatnonzero(cases.table.nominal):
        codes = pd.factorize(values[:, at])[0]
        values[:, at] = np.where(codes < 0, np.nan, codes)
    return values
