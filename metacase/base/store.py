"""Where meta-case bases are kept: inside the package, and in users' files."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from cbr.errors import InputError, one_or_many
from cbr.runtime.storage import FilePath, locked
from metacase.base.metacases import MetaCase, MetaCaseBase
from metacase.options import Meta, Options

SHIPPED = Path(__file__).parents[1] / "data"


@cache
def shipped(name: str) -> MetaCaseBase:
    """Return one of the meta-case bases inside the package."""
    return MetaCaseBase.load(SHIPPED / f"{name}.json")


def resolve(meta: Meta, task: str) -> MetaCaseBase:
    """Return a task's meta-cases from None or ``"shipped"``, a path, a base, or a list of these."""
    bases = []
    for source in one_or_many(meta):
        if source is None or source == "shipped":
            source = shipped(task)
        bases.append(source if isinstance(source, MetaCaseBase) else MetaCaseBase.load(source))
    cases = [case for base in bases for case in base.cases if case.task == task and case.results]
    if not cases:
        raise InputError(
            f"The meta-case base has nothing on {task}. Add to it with `metacbr learn`."
        )
    is_whole = len(bases) == 1 and len(cases) == len(bases[0])
    return bases[0] if is_whole else MetaCaseBase(tuple(cases))  # A whole one has its tables.


def resolve_for_tuning(meta: Meta, task: str, *, with_editors: bool) -> MetaCaseBase:
    """As ``resolve``, with the shipped outcomes of tuning unless the user's base has its own.

    Those are in a file apart, which an ordinary run need not read.
    """
    sources = one_or_many(meta)
    own = [each for each in sources if each is not None and each != "shipped"]
    base = resolve(own, task) if own else MetaCaseBase()
    if len(own) == len(sources) and any(each.similarity for each in base.candidates):
        return base
    tuning = shipped(f"{task}_tuning")
    tuning = tuning.merged(shipped(task).cases) if with_editors else tuning
    return tuning.merged(base.cases) if own else tuning


def judge_of(options: Options) -> str:
    """Return what sets a run's accuracies apart from those of ``learn``: nothing, as a rule."""
    parts = [] if options.baseline.reasoner.is_knn else [" ".join(repr(options.reasoner).split())]
    if options.class_weight:
        weights = sorted(f"{label}={weight:g}" for label, weight in options.class_weight.items())
        parts.append(f"weights {', '.join(weights)}" + (", balanced" if options.balanced else ""))
    return "; ".join(parts)


def suited_to(options: Options, base: MetaCaseBase) -> MetaCaseBase:
    """Return the outcomes that can speak for a run: those of ``learn``, and of runs of its kind."""
    figure, judges = options.objective.figure, ("", judge_of(options))
    cases = []
    for case in base.where(lambda case: case.judged_by in judges).cases:
        results = {}
        for candidate, outcome in case.results.items():
            if options.class_weight and "weighted_accuracy" in outcome:
                outcome = {**outcome, figure: outcome["weighted_accuracy"]}
            is_of_another_estimator = (
                options.baseline.reasoner.is_knn and not candidate.reasoner.is_knn
            )
            if figure in outcome and not is_of_another_estimator:
                results[candidate] = outcome
        if results:
            cases.append(replace(case, results=results))
    suited = replace(base, cases=tuple(cases))
    return base if suited == base else suited  # A whole one has its tables.


def load_if_present(path: FilePath) -> MetaCaseBase:
    """Return the meta-case base in a file, or an empty one if there is no file."""
    return MetaCaseBase.load(path) if Path(path).exists() else MetaCaseBase()


def with_added(path: FilePath, new: Iterable[MetaCase], **settings: int) -> MetaCaseBase:
    """Return what a file would hold with more meta-cases."""
    base = load_if_present(path)
    # Sorted, so that the file does not depend on which job finished first.
    cases = sorted(base.merged(new).cases, key=lambda case: (case.dataset, case.split))
    return MetaCaseBase(tuple(cases), {**base.settings, **settings})


def add_to_file(path: FilePath, new: Iterable[MetaCase], **settings: int) -> None:
    """Merge meta-cases into a file, which need not exist, safely beside other writers."""
    with locked(path):
        with_added(path, new, **settings).save(path)
