"""``compare``: editors on many data sets, with the tables, tests and plots of a paper."""

import inspect
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cbr.errors import InputError, one_or_many
from cbr.reasoners.saved import SavedReasoner
from cbr.runtime.runner import Workers
from cbr.runtime.storage import FilePath
from maintenance.composition import EditorLike
from maintenance.editor import Editor
from metacase.candidates import NO_EDITING, Candidate, candidates_of, catalogue
from metacase.comparison.findings import Findings, check_score
from metacase.comparison.running import run_editors
from metacase.retain.datasets import Sources, data_sets_of, paths_in
from metacase.retain.scoring import Protocol, Study
from metacbr.comparing import files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Editors = EditorLike | type[Editor] | Iterable[EditorLike | type[Editor]] | None


class Comparison(Findings):
    """The result of ``compare``. Printed, it shows its ``summary`` and its overall test."""

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The ``critical_difference`` diagram, and the ``tradeoff`` of deletion and accuracy."""
        from metacbr.comparing.diagram import critical_difference_diagram
        from metacbr.comparing.tradeoff import tradeoff_plot

        return {
            "critical_difference": critical_difference_diagram(self),
            "tradeoff": tradeoff_plot(self),
        }

    def save(self, folder: FilePath) -> list[Path]:
        """Write the tables as CSV and LaTeX, and the figures as PDF and PNG. Return the paths."""
        files.check_folder(Path(folder), [])
        files.prepare_store(Path(folder))
        return files.write(Path(folder), self, self.figures)


def compare(
    datasets: Sources,
    editors: _Editors = None,
    output: FilePath | None = None,
    *,
    score: str = "harmonic",
    splits: int = 5,
    max_rows: int = 1000,
    k: int = 3,
    random_state: int = 0,
    jobs: int | None = 1,
    scheduler: str | None = None,
    **reading: Any,
) -> Comparison:
    """Run editors on data sets, and rank and test them. ``.scores`` is data set by editor.

    Each data set is shuffled ``splits`` times and cut to ``max_rows``. An editor gets 60%, with no
    guards, and k-NN over what it keeps answers the rest. A group stays on one side of a split, and
    cases with times are split into past and future.

    Parameters
    ----------
    datasets
        Files and folders, or a dict from names to case bases or files. ``reading`` is for ``read``.
    editors
        Names, objects or classes. The default is all that suit the task and k, but the slow ones.
    output
        A folder for the tables and figures. A later run into it computes only the outcomes whose
        data, settings or code have changed.
    score
        What is ranked: ``"harmonic"``, the harmonic mean of deletion and accuracy; ``"accuracy"``;
        ``"balanced_accuracy"``; or ``"deleted"``. For regression, accuracy is R squared.
    jobs, scheduler
        How many processes to use (None for every core), or the address of a Dask scheduler.
    """
    datasets = list(datasets) if isinstance(datasets, Iterator) else datasets
    protocol = Protocol(splits=splits, max_rows=max_rows, k=k, seed=random_state)
    sets, task = data_sets_of(datasets, reading)
    check_score(score, task)
    if scheduler is not None and jobs not in (1, None):
        raise InputError("Give either jobs or a scheduler: a cluster has its own workers.")
    given = [NO_EDITING.name, *catalogue(task, k)] if editors is None else _as_objects(editors)
    candidates = candidates_of(
        given, task, Candidate(editor=NO_EDITING, reasoner=SavedReasoner(k=k))
    )
    store = None
    if output is not None:
        files.check_folder(Path(output), paths_in(datasets))
        store = files.prepare_store(Path(output))
    study = Study(candidates=candidates, task=task, protocol=protocol)
    runs = run_editors(sets, study, store, Workers(jobs, scheduler))
    comparison = Comparison(runs, score)
    if output is not None:
        comparison.save(output)
    return comparison


def _as_objects(editors: Any) -> list[EditorLike]:
    return [
        each() if inspect.isclass(each) and issubclass(each, Editor) else each
        for each in one_or_many(editors)
    ]
