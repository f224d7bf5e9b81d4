"""Building meta-cases: describe part of a data set, edit it, and score the rest against it."""

import hashlib
import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from cbr.cases.casebase import CaseBase
from cbr.cases.targets import CLASSIFICATION
from cbr.errors import Caution, InputError, whole_number
from cbr.evaluation.splits import training_and_held_out
from cbr.runtime.storage import FilePath
from complexity import describe
from maintenance.usable import check_usable
from metacase.base.file_format import Document
from metacase.base.metacases import MetaCase, MetaCaseBase
from metacase.base.store import add_to_file, load_if_present
from metacase.candidates import NO_EDITING, Candidate, candidates_of, catalogue
from metacase.options import Editors
from metacase.retain import datasets
from metacase.retain.datasets import DataSet
from metacase.retain.outcomes import for_both_reasoners, outcomes_of
from metacase.retain.reuse import Held, Versions, outdated_warnings, plug_in_code
from metacase.retain.runner import Workers, run_each
from metacase.retrieve.features import description_of
from metacase.tuning import worth_remembering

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
    reused: dict[str, int] = field(default_factory=dict)  # How many outcomes, by editor.
    warnings: list[str] = field(default_factory=list)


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
    refresh: bool = False,
    tune: bool = False,
    **reading: Any,
) -> Learned:
    """Build a meta-case base from files and folders, or add to the one at ``output``.

    Each data set is shuffled ``splits`` times (5) and cut to ``max_rows`` (1,000). The editors get
    60% and are scored on the rest. An existing base supplies these settings, and only the
    outcomes that it lacks are computed: so a run resumes, and a plug-in adds just its own.
    If a plug-in's code has changed, a warning says so; ``refresh`` runs ``editors`` and the
    measures again. ``tune`` adds the outcomes of every similarity that tuning tries. ``reading``
    goes to ``read``. The result has the ``base``, ``failures`` by data set, how many outcomes were
    ``reused`` by editor, and the ``warnings``.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    stored = load_if_present(output).settings
    given = {"splits": splits, "max_rows": max_rows, "k": k, "seed": random_state}
    settings = {name: stored.get(name) if value is None else value for name, value in given.items()}
    protocol = Protocol(**{name: value for name, value in settings.items() if value is not None})
    sets = datasets.from_paths(paths, **reading)
    task = reading.get("task", CLASSIFICATION)
    workers = Workers(jobs, scheduler)
    return learn_from(sets, output, editors, task, protocol, workers, refresh=refresh, tune=tune)


def learn_from(
    sets: Sequence[DataSet],
    output: FilePath,
    editors: Editors,
    task: str,
    protocol: Protocol,
    workers: Workers,
    refresh: bool = False,
    tune: bool = False,
) -> Learned:
    """As ``learn``, from data sets of any origin. Each is saved as soon as it is finished."""
    unedited = Candidate(editor=NO_EDITING, k=protocol.k)
    editors = catalogue(task, k=1) if editors is None else editors  # Those for 1-NN too.
    named = dict.fromkeys([unedited, *candidates_of(editors, task, unedited)])
    candidates = for_both_reasoners(named)
    stored = load_if_present(output).cases
    done = {} if refresh else {case.key: Held.of(case) for case in stored}
    failures: dict[str, str] = {}

    def save(name: str, result: Document) -> None:
        if cases := MetaCaseBase.from_document(result["base"]).cases:
            add_to_file(output, cases, **asdict(protocol))
        if result["failures"]:
            failures[name] = " ".join(result["failures"])

    job = partial(_meta_cases, candidates, tune, protocol, done, Versions.of(candidates, task))
    code = plug_in_code(candidates)
    run = run_each(job, sets, label="learning", workers=workers, finished=save, code=code)
    if not run.results:
        raise InputError("No data set could be used. " + " ".join(run.failures.values()))
    reused = Counter(name for result in run.results.values() for name in result["reused"])
    outdated = (name for result in run.results.values() for name in result["outdated"])
    cautions = [*run.warnings, *outdated_warnings(outdated)]
    for caution in cautions:
        warnings.warn(caution, Caution, stacklevel=3)
    return Learned(MetaCaseBase.load(output), run.failures | failures, dict(reused), cautions)


def _meta_cases(
    candidates: Sequence[Candidate],
    tune: bool,
    protocol: Protocol,
    done: Mapping[tuple[object, ...], Held],
    versions: Versions,
    dataset: DataSet,
) -> Document:
    cases = dataset.load()
    check_usable(cases, _LEAST_CASES)
    made, reused, outdated = [], list[str](), []
    tuned = worth_remembering(cases) if tune else []
    failures: dict[object, str] = {}
    for seed in range(protocol.seed, protocol.seed + protocol.splits):
        rows = datasets.shuffled_rows(len(cases), seed, protocol.max_rows)
        training, held_out = training_and_held_out(cases, rows, seed)
        about = meta_case_about(
            cases.take(rows), dataset=dataset.name, family=dataset.family, split=seed, k=protocol.k
        )
        held = done.get(about.key, Held())
        wanted = [
            each for each in dict.fromkeys([*candidates, *tuned]) if each not in held.candidates
        ]
        measures = [key for key in versions.measures if key not in held.features]
        reused += dict.fromkeys(str(each) for each in candidates if each in held.candidates)
        outdated += held.outdated(versions)
        if not wanted and not measures:
            continue
        split = cases.split(training, held_out)
        features = {} if about.key in done else description_of(split.base, protocol.k, seed)
        for key in measures:
            try:
                features[key] = describe(split.base, key, seed)["value"].item()
            except InputError as error:
                failures[key] = str(error)
        results, failed = outcomes_of(wanted, split, protocol.seed)
        failures.update(failed.items())
        rounded = {name: float(f"{value:.5g}") for name, value in features.items()}
        about = replace(about, cases=len(training), plug_ins=versions.behind(results, features))
        made.append(replace(about, features=rounded, results=results))
    notes = {
        "failures": list(dict.fromkeys(failures.values())),
        "reused": reused,
        "outdated": outdated,
    }
    return {"base": MetaCaseBase(tuple(made)).to_document(), **notes}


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
