"""What some runs show: scores by data set, ranks and tests."""

from collections.abc import Iterator
from dataclasses import astuple
from functools import cached_property

import pandas as pd

from cbr.errors import InputError, listed, unknown
from cbr.solutions import kind_of
from metacase.comparison import statistics
from metacase.comparison.running import Runs

SCORES = ("harmonic", "accuracy", "balanced_accuracy", "deleted")
_FEW_DATASETS = 10
_MOST_NAMED = 5


def check_score(score: str, task: str) -> None:
    """Refuse a score that does not exist, or has no meaning for the task."""
    if score not in SCORES:
        raise unknown("score", score, SCORES)
    if score == "balanced_accuracy" and not kind_of(task).has_classes:
        raise InputError("Balanced accuracy is for classes. For regression, use accuracy.")


class Findings:
    """Editors compared by one score.

    Means, ranks and tests leave out an editor that failed everywhere, and then each data set on
    which some editor failed, so that all are judged on the same data.
    """

    def __init__(self, runs: Runs, score: str) -> None:
        self._runs = runs
        self.score = score
        self.task = runs.task
        self.datasets = runs.datasets
        self.outcomes = runs.outcomes
        self.reused = runs.reused

    def __repr__(self) -> str:
        table = self.summary.to_string(float_format="{:.2f}".format)
        return "\n".join([table, self.verdict, *self.warnings])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The score by data set and editor, averaged over the splits. NaN is a failure."""
        return self._by_dataset(self.score)

    @cached_property
    def ranks(self) -> pd.Series:
        """Each editor's mean rank, best first."""
        return statistics.mean_ranks(self._complete).dropna()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each editor's mean rank and figures, and whether it is on the Pareto front."""
        has_classes = kind_of(self.task).has_classes
        figures = [each for each in SCORES if has_classes or each != "balanced_accuracy"]
        table = self.ranks.to_frame()
        for figure in (*figures, "seconds"):
            means = self._by_dataset(figure).loc[self._complete.index, table.index].mean()
            table[figure] = means.round(statistics.DIGITS)
        return table.assign(pareto=statistics.on_pareto_front(table[["deleted", "accuracy"]]))

    @cached_property
    def friedman(self) -> statistics.Friedman:
        """The ``statistic`` and ``p`` of Friedman's test, or NaN if there is too little to test."""
        return statistics.friedman(self._complete)

    @cached_property
    def critical_difference(self) -> float:
        """The gap in mean rank that Nemenyi's test needs, at the 5% level."""
        return statistics.critical_difference(self._complete)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Each pair of editors: wins, ties, losses, the mean difference, and post-hoc tests."""
        return statistics.pairs(self._complete)

    @cached_property
    def groups(self) -> list[list[str]]:
        """The editors that the tests cannot tell apart: the bars of the diagram."""
        return statistics.groups(self._complete)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """Each one's ``dataset``, ``editor`` and ``message``. With no editor, it is the data's."""
        rows = list(map(astuple, self._runs.failures))
        return pd.DataFrame(rows, columns=["dataset", "editor", "message"])

    @property
    def verdict(self) -> str:
        """The overall test, in a line."""
        datasets, editors = self._complete.shape
        if datasets < 2 or editors < 2:
            return "No test: that takes two editors and two data sets"
        if editors == 2:
            p = self.pairs["wilcoxon_p"].item()
            return f"Wilcoxon's test on {datasets} data sets: {_p_text(p)}"
        return (
            f"Friedman's test on {datasets} data sets: {_p_text(self.friedman.p)}; "
            f"critical difference {self.critical_difference:.2f}"
        )

    @cached_property
    def warnings(self) -> list[str]:
        """What failed, what was left out for it, and what else to bear in mind."""
        return [*self._runs.cautions, *self._failure_notes(), *self._sample_notes()]

    @cached_property
    def _complete(self) -> pd.DataFrame:
        return self.scores.dropna(axis=1, how="all").dropna()

    def _by_dataset(self, figure: str) -> pd.DataFrame:
        # A first run may have to compile, so a time is the median of the splits.
        average = "median" if figure == "seconds" else "mean"
        table = self.outcomes.groupby(["dataset", "editor"])[figure].agg(average).unstack()
        editors = pd.Index(self._runs.editors, name="editor")
        return table.reindex(index=self.datasets.index, columns=editors).round(statistics.DIGITS)

    def _failure_notes(self) -> Iterator[str]:
        for failure in self._runs.failures:
            if failure.editor is None:
                yield f"Left out {failure.dataset}: {failure.message}"
        for editor, failed in self.failures.groupby("editor", sort=False):
            is_left_out = editor not in self._complete.columns
            where = (
                "every data set, and is left out"
                if is_left_out
                else listed(failed["dataset"], _MOST_NAMED)
            )
            yield f"{editor} failed on {where}. {failed['message'].iloc[0]}"

    def _sample_notes(self) -> Iterator[str]:
        used, total = len(self._complete), len(self.scores)
        if used < total:
            yield (
                f"Means, ranks and tests use the {used} of {total} data sets on which every "
                "editor has a score."
            )
        if 1 < used < _FEW_DATASETS and len(self.ranks) > 1:
            yield (
                f"With {used} data sets the tests are rough, and can show only large differences. "
                f"Use {_FEW_DATASETS} or more."
            )


def _p_text(p: float) -> str:
    return "p < 1e-300" if p < 1e-300 else f"p = {p:.2g}"
