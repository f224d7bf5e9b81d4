"""The shipped meta-case bases: each data set at several sizes, under every candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase, Split
from cbr.runtime.runner import Workers
from cbr.similarity.learned import Similarity
from metacase.base.metacases import MetaCase, MetaCaseBase, Outcome
from metacase.base.migrations import Document
from metacase.candidates import COMPACT, NO_EDITING, Candidate, candidates_of, catalogue
from metacase.careful import curves
from metacase.retain.datasets import DataSet, shuffled_rows
from metacase.retain.outcomes import for_both_reasoners, outcomes_of
from metacase.retain.scoring import Protocol, meta_case_about
from metacase.retrieve.features import description_of
from metacase.tuning import SIMILARITIES, usual_rule, worth_remembering
from studies.output import Output
from studies.running import run_each

PROTOCOL = Protocol(splits=2)
SMALL, LARGE, TESTED = 100, 4000, 1000  # Cases edited at the other sizes, and cases held out.
# An ordinary run reads these outcomes of tuning, to say whether it would pay.
SCOUTS: tuple[Similarity, ...] = (SIMILARITIES[5], SIMILARITIES[-1])
_LEAST_FOR_SMALL, _LEAST_FOR_LARGE, _MOST_OF_A_TABLE = 400, 1700, 3000
_AT_LARGE_SIZES = ("compact", "faithful", "icf", "drop3", "enn", "cnn", "crr")


def embeddings_in(folder: Path) -> list[DataSet]:
    """Return the training part of each ``.npz`` file with ``X_train`` and ``y_train``."""
    paths = sorted(folder.glob("*.npz"))
    return [DataSet(path.stem, path.stem, partial(_embedding, path)) for path in paths]


def draws(cases: CaseBase) -> Iterator[tuple[int, Ints, Ints]]:
    """Yield a seed, the cases to edit and those held out: as ``learn`` does, then other sizes."""
    for seed in range(PROTOCOL.splits):
        rows = shuffled_rows(len(cases), seed, PROTOCOL.max_rows)
        yield seed, *np.split(rows, [int(0.6 * len(rows))])  # type: ignore[misc]
    size = min(LARGE, len(cases) - TESTED) if cases.metric == "cosine" else SMALL
    if len(cases) >= _LEAST_FOR_SMALL:
        rows = shuffled_rows(len(cases), PROTOCOL.splits, size + TESTED)
        yield PROTOCOL.splits, rows[:size], rows[size:]
    if len(cases) >= _LEAST_FOR_LARGE and cases.metric != "cosine":
        rows = shuffled_rows(len(cases), PROTOCOL.splits + 1, _MOST_OF_A_TABLE + 2 * TESTED)
        size = min(int(0.6 * len(rows)), _MOST_OF_A_TABLE)
        yield PROTOCOL.splits + 1, rows[:size], rows[size:]


def build(
    output: Output,
    sets: Sequence[DataSet],
    task: str,
    parts: Sequence[str],
    folder: Path,
    workers: Workers,
) -> None:
    """Write the task's base of tuned candidates, and then that of editors."""
    for part in parts:
        job, label = partial(meta_cases, part), f"{task} {part}"
        run = run_each(job, sets, label=label, folder=output.checkpoints, workers=workers)
        output.failures(run)
        cases = [c for each in run.results.values() for c in MetaCaseBase.from_document(each).cases]
        base, tuning = MetaCaseBase(tuple(cases), asdict(PROTOCOL)), folder / f"{task}_tuning.json"
        if part == "tuning":
            base.save(tuning)
        else:
            base.merged(map(_scouts, MetaCaseBase.load(tuning).cases)).save(folder / f"{task}.json")


def meta_cases(part: str, dataset: DataSet) -> Document:
    """Return one data set's meta-cases, for ``"editors"`` or for ``"tuning"``."""
    cases, made = dataset.load(), []
    for seed, training, held_out in draws(cases):
        if part == "tuning" and seed > PROTOCOL.splits:
            continue
        split = Split.of(cases, training, held_out)
        drawn = cases.take(np.append(training, held_out))
        about = meta_case_about(
            drawn, dataset=dataset.name, family=dataset.family, split=seed, k=PROTOCOL.k
        )
        features = description_of(split.base, PROTOCOL.k, seed)
        rounded = {name: float(f"{value:.4g}") for name, value in features.items()}
        results, _ = outcomes_of(_candidates(part, split), split, PROTOCOL.seed)
        results = {candidate: _rounded(outcome) for candidate, outcome in results.items()}
        made.append(replace(about, cases=len(training), features=rounded, results=results))
    return MetaCaseBase(tuple(made)).to_document()


def _rounded(outcome: Outcome) -> Outcome:
    return {
        name: value if name == "seconds" else round(value, 2) for name, value in outcome.items()
    }


def _candidates(part: str, split: Split) -> list[Candidate]:
    if part == "tuning":
        return worth_remembering(split.base)
    unedited, task = Candidate(editor=NO_EDITING), split.base.task
    named = candidates_of(catalogue(task, k=1), task, unedited)
    if len(split.base) > PROTOCOL.max_rows:
        named = [each for each in named if each.editor.name in _AT_LARGE_SIZES]
        if split.base.metric != "cosine":
            named = [each for each in named if not each.editor.parameters]
    return [*for_both_reasoners([unedited, *named]), *curves(split.base, PROTOCOL.k)]


def _scouts(case: MetaCase) -> MetaCase:
    usual = usual_rule(Candidate(editor=COMPACT), case.task)
    wanted = [replace(usual, similarity=each) for each in SCOUTS]
    return replace(
        case, results={each: case.results[each] for each in wanted if each in case.results}
    )


def _embedding(path: Path) -> CaseBase:
    with np.load(path) as stored:
        return CaseBase(stored["X_train"].astype(np.float32), stored["y_train"], metric="cosine")
