"""Building meta-cases: describe part of a data set, edit it, and score the rest against it."""

import hashlib
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from cbr.casebase import CaseBase, Split
from cbr.errors import InputError, whole_number
from cbr.reasoning import Reasoning
from cbr.storage import FilePath
from cbr.targets import CLASSIFICATION
from maintenance import scoring
from maintenance.editor import EditorError, edit
from maintenance.usable import check_usable
from metacase.candidates import NO_EDITING, Candidate, candidates_of, catalogue
from metacase.options import Editors
from metacase.retain import datasets
from metacase.retain.datasets import DataSet
from metacase.retain.file_format import Document
from metacase.retain.metacases import MetaCase, MetaCaseBase, Outcome
from metacase.retain.runner import Workers, run_each
from metacase.retain.store import add_to_file, load_if_present
from metacase.retrieve.features import features_of

_TRAINING_SHARE = 0.6
_LEAST_CASES = 6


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


@dataclass
class Learned:
    """A meta-case base, and what went wrong on the way to it, by data set."""

    base: MetaCaseBase
    failures: dict[str, str] = field(default_factory=dict)


def learn(
    paths: FilePath | Iterable[FilePath],
    output: FilePath,
    editors: Editors = None,
    *,
    splits: int | None = None,
    max_rows: int | None = None,
    k: int | None = None,
    random_state: int | None = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
    **reading: Any,
) -> Learned:
    """Build a meta-case base from files and folders, or add to the one at ``output``.

    Each data set is shuffled ``splits`` times (5) and cut to ``max_rows`` (1,000). The editors get
    60% and are scored on the rest. An existing base supplies these settings, and only the
    outcomes that it lacks are computed: so a run resumes, and a plug-in adds just its own.
    ``reading`` goes to ``read``. The result has the ``base``, and ``failures`` by data set.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    stored = load_if_present(output).settings
    given = {"splits": splits, "max_rows": max_rows, "k": k, "seed": random_state}
    settings = {name: stored.get(name) if value is None else value for name, value in given.items()}
    protocol = Protocol(**{name: value for name, value in settings.items() if value is not None})
    sets = datasets.from_paths(paths, **reading)
    task = reading.get("task", CLASSIFICATION)
    return learn_from(sets, output, editors, task, protocol, Workers(jobs, scheduler))


def learn_from(
    sets: Sequence[DataSet],
    output: FilePath,
    editors: Editors,
    task: str,
    protocol: Protocol,
    workers: Workers,
) -> Learned:
    """As ``learn``, from data sets of any origin. Each is saved as soon as it is finished."""
    unedited = Candidate(editor=NO_EDITING, k=protocol.k)
    editors = catalogue(task, k=1) if editors is None else editors  # Those for 1-NN too.
    candidates = list(dict.fromkeys([unedited, *candidates_of(editors, task, unedited)]))
    done = {case.key: set(case.results) for case in load_if_present(output).cases}
    failures: dict[str, str] = {}

    def save(name: str, result: Document) -> None:
        if cases := MetaCaseBase.from_document(result["base"]).cases:
            add_to_file(output, cases, **asdict(protocol))
        if result["failures"]:
            failures[name] = " ".join(result["failures"])

    job = partial(_meta_cases, candidates, protocol, done)
    run = run_each(job, sets, label="learning", workers=workers, finished=save)
    if not run.results:
        raise InputError("No data set could be used. " + " ".join(run.failures.values()))
    return Learned(MetaCaseBase.load(output), run.failures | failures)


def _meta_cases(
    candidates: Sequence[Candidate],
    protocol: Protocol,
    done: Mapping[tuple[object, ...], set[Candidate]],
    dataset: DataSet,
) -> Document:
    cases = dataset.load()
    check_usable(cases, _LEAST_CASES)
    made, failures = [], {}
    for seed in range(protocol.seed, protocol.seed + protocol.splits):
        rows = datasets.shuffled_rows(len(cases), seed, protocol.max_rows)
        training, held_out = np.split(rows, [int(_TRAINING_SHARE * len(rows))])
        about = meta_case_about(
            cases.take(rows), dataset=dataset.name, family=dataset.family, split=seed, k=protocol.k
        )
        wanted = [each for each in candidates if each not in done.get(about.key, ())]
        if not wanted:
            continue
        split, results = cases.split(training, held_out), {}
        features = {} if about.key in done else features_of(split.base, protocol.k, seed)
        for candidate in wanted:
            try:
                results[candidate] = outcome_of(candidate, split, protocol.seed)
            except EditorError as error:
                failures[candidate] = str(error)
        rounded = {name: float(f"{value:.5g}") for name, value in features.items()}
        made.append(replace(about, cases=len(training), features=rounded, results=results))
    return {"base": MetaCaseBase(tuple(made)).to_document(), "failures": list(failures.values())}


def outcome_of(candidate: Candidate, split: Split, seed: int) -> Outcome:
    """Return a bare editor's deletion, accuracy and time. The neighbour graph is not timed."""
    split.base.neighbours(candidate.k)
    split.base.neighbourhood.enemies()
    split.base.memo.clear()  # Nor may it profit from the work of an earlier editor.
    editor, start = candidate.build(seed), time.perf_counter()
    kept = edit(editor, split.base)
    seconds = float(f"{time.perf_counter() - start:.2g}")
    figures = scoring.score(split, kept, Reasoning(k=candidate.k))
    return {name: round(value, 2) for name, value in figures.items()} | {"seconds": seconds}


def meta_case_about(cases: CaseBase, *, dataset: str, family: str, split: int, k: int) -> MetaCase:
    """Return a meta-case that says which case base it is about, and no more."""
    digest = hashlib.sha256()
    for part in (np.nan_to_num(cases.values, nan=np.inf), cases.targets, cases.weights):
        digest.update(np.ascontiguousarray(part).tobytes())
    digest.update(f"{dataset} {cases.tolerance:.9g}".encode())
    return MetaCase(
        dataset=dataset,
        family=family,
        split=int(split),
        task=cases.task,
        metric=cases.metric,
        k=int(k),
        cases=len(cases),
        attributes=len(cases.table.names),
        fingerprint=digest.hexdigest()[:16],
    )
