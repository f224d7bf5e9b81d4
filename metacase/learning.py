"""Building meta-cases: describe part of a data set, edit it, and score the rest against it."""

import copy
import hashlib
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cbr.casebase import CaseBase, Split
from cbr.errors import InputError, whole_number
from cbr.targets import CLASSIFICATION
from maintenance import scoring
from maintenance.editor import Editor, EditorError, edit
from maintenance.editors.sampling import KeepAll
from maintenance.usable import check_usable
from metacase import datasets
from metacase.datasets import DataSet
from metacase.features import features_of
from metacase.pool import catalogue, pool_of
from metacase.runner import Workers, run_each
from metacase.store import FilePath, MetaCase, MetaCaseBase, add_to_file

BASELINE = "none"
_TRAINING_SHARE = 0.6
_LEAST_CASES = 6


@dataclass(frozen=True)
class Protocol:
    """How meta-cases are drawn: one for each of ``splits`` seeded shuffles of a data set."""

    splits: int = 5
    max_rows: int = 1000
    k: int = 3
    seed: int = 0


@dataclass
class Learned:
    """A meta-case base, and what went wrong on the way to it, by data set."""

    base: MetaCaseBase
    failures: dict[str, str] = field(default_factory=dict)


def learn(
    paths: FilePath | Iterable[FilePath],
    output: FilePath,
    editors: Any = None,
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
    known = MetaCaseBase.load(output) if Path(output).exists() else MetaCaseBase()
    given = {"splits": splits, "max_rows": max_rows, "k": k, "seed": random_state}
    settings: dict[str, Any] = {
        name: known.settings.get(name, default) if given[name] is None else given[name]
        for name, default in asdict(Protocol()).items()
    }
    for name, least in {"splits": 1, "max_rows": _LEAST_CASES, "k": 1, "seed": 0}.items():
        whole_number(name, settings[name], least)
    sets = datasets.from_paths(paths, **reading)
    task = reading.get("task", CLASSIFICATION)
    return learn_from(sets, output, editors, task, Protocol(**settings), Workers(jobs, scheduler))


def learn_from(
    sets: Sequence[DataSet],
    output: FilePath,
    editors: Any,
    task: str,
    protocol: Protocol,
    workers: Workers,
) -> Learned:
    """As ``learn``, from data sets of any origin. Each is saved as soon as it is finished."""
    known = MetaCaseBase.load(output) if Path(output).exists() else MetaCaseBase()
    names = catalogue(task, k=1) if editors is None else editors  # Those for 1-NN too.
    pool = pool_of(names, task, protocol.k, protocol.seed).by_canonical_name()
    done = {case.key: sorted(case.outcomes) for case in known.cases}
    failures: dict[str, str] = {}

    def save(name: str, result: dict[str, Any]) -> None:
        if result["cases"]:
            add_to_file(output, [MetaCase(**case) for case in result["cases"]], **asdict(protocol))
        if result["failures"]:
            failures[name] = " ".join(result["failures"])

    job = partial(_meta_cases, {BASELINE: KeepAll(), **pool}, protocol, done)
    run = run_each(job, sets, label="learning", workers=workers, finished=save)
    if not run.results:
        raise InputError("No data set could be used. " + " ".join(run.failures.values()))
    return Learned(MetaCaseBase.load(output), run.failures | failures)


def _meta_cases(
    editors: Mapping[str, Editor],
    protocol: Protocol,
    done: Mapping[tuple[object, ...], list[str]],
    dataset: DataSet,
) -> dict[str, Any]:
    cases = dataset.load()
    check_usable(cases, _LEAST_CASES)
    made, failures = [], {}
    for seed in range(protocol.seed, protocol.seed + protocol.splits):
        rows = datasets.shuffled_rows(len(cases), seed, protocol.max_rows)
        training, held_out = np.split(rows, [int(_TRAINING_SHARE * len(rows))])
        about = identity(cases.take(rows), dataset.name, dataset.family, seed, protocol.k)
        about["cases"] = len(training)
        known = done.get(MetaCase(**about, features={}, outcomes={}).key)
        wanted = {name: each for name, each in editors.items() if name not in (known or ())}
        if not wanted:
            continue
        split, outcomes = cases.split(training, held_out), {}
        features = features_of(split.base, protocol.k, seed) if known is None else {}
        for name, editor in wanted.items():
            try:
                outcomes[name] = outcome_of(editor, split, protocol.k)
            except EditorError as error:
                failures[name] = str(error)
        made.append({**about, "features": _rounded(features), "outcomes": outcomes})
    return {"cases": made, "failures": list(failures.values())}


def outcome_of(editor: Editor, split: Split, k: int) -> dict[str, float]:
    """Return an editor's deletion, accuracy and time. The neighbour graph is not on its clock."""
    split.base.neighbours(k)
    split.base.neighbourhood.enemies()
    cases = copy.copy(split.base)
    cases.memo = {}  # Nor may it profit from the work of an earlier editor.
    start = time.perf_counter()
    kept = edit(editor, cases)
    seconds = float(f"{time.perf_counter() - start:.2g}")
    figures = scoring.score(split, kept, k)
    return {name: round(value, 2) for name, value in figures.items()} | {"seconds": seconds}


def identity(cases: CaseBase, dataset: str, family: str, split: int, k: int) -> dict[str, Any]:
    """Return the fields that say which case base a meta-case is about."""
    digest = hashlib.sha256()
    for part in (np.nan_to_num(cases.values, nan=np.inf), cases.targets, cases.weights):
        digest.update(np.ascontiguousarray(part).tobytes())
    digest.update(f"{dataset} {cases.tolerance:.9g}".encode())
    return {
        "dataset": dataset,
        "family": family,
        "split": split,
        "task": cases.task,
        "metric": cases.metric,
        "k": k,
        "cases": len(cases),
        "attributes": len(cases.table.names),
        "fingerprint": digest.hexdigest()[:16],
    }


def _rounded(features: Mapping[str, float]) -> dict[str, float]:
    return {name: float(f"{value:.5g}") for name, value in features.items()}
