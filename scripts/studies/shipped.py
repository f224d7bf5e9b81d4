"""The shipped meta-case bases: each data set at several sizes, under every candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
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
_SIZES_OF_CURVES = (250, 900, 1500)
_AT_LARGE_SIZES = ("compact", "faithful", "icf", "drop3", "enn", "cnn", "crr")


def embeddings_in(folder: Path) -> list[DataSet]:
    """Return the training part of each ``.npz`` file with ``X_train`` and ``y_train``."""
    paths = sorted(folder.glob("*.npz"))
    return [DataSet(path.stem, path.stem, partial(_embedding, path)) for path in paths]


class Draw(NamedTuple):
    """A case base that is taken from a data set."""

    seed: int
    training: Ints
    held_out: Ints
    is_for_curves: bool = False  # Whether only the careful editors are run on it.


def draws(cases: CaseBase) -> Iterator[Draw]:
    """Yield case bases as ``learn`` draws them, and then of other sizes."""
    total, extra = len(cases), PROTOCOL.splits

    def drawn(seed: int, size: int, tested: int) -> Draw:
        rows = shuffled_rows(total, seed, size + tested)
        return Draw(seed, rows[:size], rows[size:])

    for seed in range(PROTOCOL.splits):
        used = min(total, PROTOCOL.max_rows)
        yield drawn(seed, int(0.6 * used), used - int(0.6 * used))
    if total >= _LEAST_FOR_SMALL:
        yield drawn(
            extra, min(LARGE, total - TESTED) if cases.metric == "cosine" else SMALL, TESTED
        )
    if total >= _LEAST_FOR_LARGE and cases.metric != "cosine":
        yield drawn(extra + 1, min(int(0.6 * total), _MOST_OF_A_TABLE), 2 * TESTED)
    for seed, size in enumerate(_SIZES_OF_CURVES, extra + 2):
        if total >= 1.5 * size:
            yield drawn(seed, size, 3 * TESTED)._replace(is_for_curves=True)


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
    for seed, training, held_out, is_for_curves in draws(cases):
        if part == "tuning" and seed > PROTOCOL.splits:
            continue
        split = Split.of(cases, training, held_out)
        drawn = cases.take(np.append(training, held_out))
        about = meta_case_about(
            drawn, dataset=dataset.name, family=dataset.family, split=seed, k=PROTOCOL.k
        )
        features = description_of(split.base, PROTOCOL.k, seed)
        rounded = {name: float(f"{value:.4g}") for name, value in features.items()}
        candidates = _careful(split) if is_for_curves else _candidates(part, split)
        results, _ = outcomes_of(candidates, split, PROTOCOL.seed)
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


def _careful(split: Split) -> list[Candidate]:
    return [*for_both_reasoners([Candidate(editor=NO_EDITING)]), *curves(split.base, PROTOCOL.k)]


def _scouts(case: MetaCase) -> MetaCase:
    usual = usual_rule(Candidate(editor=COMPACT), case.task)
    wanted = [replace(usual, similarity=each) for each in SCOUTS]
    return replace(
        case, results={each: case.results[each] for each in wanted if each in case.results}
    )


def _embedding(path: Path) -> CaseBase:
    with np.load(path) as stored:
        return CaseBase(stored["X_train"].astype(np.float32), stored["y_train"], metric="cosine")
