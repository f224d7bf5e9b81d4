"""The study of editors: a comparison, run afresh or read from a meta-case base."""

import sys

from metacase.comparison.running import stored_runs
from metacase.retain.datasets import DataSet
from metacase.retain.learning import Protocol
from metacase.retain.metacases import MetaCaseBase
from metacase.retain.runner import Workers
from metacbr.comparing import Comparison, compare
from studies.output import Output

_FOLDER = "editors"


def run_catalogue(
    output: Output,
    sets: list[DataSet],
    editors: list[str] | None,
    protocol: Protocol,
    workers: Workers,
) -> None:
    """Compare some editors, or all, on the data sets."""
    comparison = compare(
        sets,
        editors,
        output.folder / _FOLDER,
        splits=protocol.splits,
        max_rows=protocol.max_rows,
        random_state=protocol.seed,
        jobs=workers.jobs,
        scheduler=workers.scheduler,
    )
    _show(output, comparison)


def read_catalogue(output: Output, meta: MetaCaseBase) -> None:
    """Compare the editors by their stored outcomes."""
    comparison = Comparison(stored_runs(meta), "harmonic")
    comparison.save(output.folder / _FOLDER)
    _show(output, comparison)


def _show(output: Output, comparison: Comparison) -> None:
    table = comparison.summary.sort_values("harmonic", ascending=False)
    table["milliseconds"] = 1000 * table["seconds"]
    table = table[["deleted", "accuracy", "balanced_accuracy", "harmonic", "milliseconds", "rank"]]
    output.table("editors", f"Editors on {len(comparison.scores)} data sets, no guards", table, 1)
    output.plot("editors", comparison.figures["tradeoff"])
    print(f"{comparison.verdict}. The tests and the diagram are in {output.folder / _FOLDER}.")
    for warning in comparison.warnings:
        print(warning, file=sys.stderr)
