"""Building meta-cases: describe part of a data set, edit it, and score the rest against it."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cbr.errors import Caution, InputError, one_or_many
from cbr.reasoners.saved import SavedReasoner
from cbr.runtime.runner import Workers
from cbr.runtime.storage import FilePath
from cbr.solutions import CLASSIFICATION
from metacase.base.metacases import MetaCaseBase
from metacase.base.store import load_if_present
from metacase.candidates import NO_EDITING, Candidate, candidates_of, catalogue
from metacase.options import Editors
from metacase.retain import datasets
from metacase.retain.datasets import DataSet
from metacase.retain.outcomes import for_both_reasoners
from metacase.retain.scoring import Protocol, Study, score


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
    An outcome whose code has changed is computed again, and ``refresh`` reuses none. ``tune`` adds
    the outcomes of every similarity that tuning tries. ``reading`` goes to ``read``. The result has
    the ``base``, ``failures`` by data set, how many outcomes were ``reused`` by editor, and the
    ``warnings``.
    """
    stored = load_if_present(output).settings
    given = {"splits": splits, "max_rows": max_rows, "k": k, "seed": random_state}
    settings = {name: stored.get(name) if value is None else value for name, value in given.items()}
    protocol = Protocol(**{name: value for name, value in settings.items() if value is not None})
    sets = datasets.from_paths(one_or_many(paths), **reading)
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
    unedited = Candidate(editor=NO_EDITING, reasoner=SavedReasoner(k=protocol.k))
    wanted = catalogue(task, k=1) if editors is None else editors  # Those for 1-NN too.
    named = dict.fromkeys([unedited, *candidates_of(wanted, task, unedited)])
    candidates = for_both_reasoners(named)
    study = Study(
        candidates=candidates,
        task=task,
        protocol=protocol,
        describes=True,
        curves=editors is None,
        tunes=tune,
    )
    scores = score(sets, study, output, workers, refresh)
    if not scores.scored:
        raise InputError("No data set could be used. " + " ".join(scores.unusable.values()))
    for caution in scores.warnings:
        warnings.warn(caution, Caution, stacklevel=3)
    failures = {
        name: " ".join(dict.fromkeys(each.failures.values()))
        for name, each in scores.scored.items()
        if each.failures
    }
    reused = Counter(name for each in scores.scored.values() for name in each.reused)
    return Learned(scores.base, scores.unusable | failures, dict(reused), scores.warnings)
