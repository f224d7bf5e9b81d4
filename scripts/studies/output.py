"""What the scripts share: their common options, and printing and saving tables and plots."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cbr.errors import InputError
from cbr.files import table_bytes
from cbr.runtime.runner import JobResults, Workers
from cbr.runtime.storage import write_atomically
from metacase.retain.datasets import DataSet, from_paths
from studies import datasets

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_FAMILIES = 3


class Output:
    """A folder of results. Tables are also printed."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.checkpoints = self.folder / "checkpoints"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make {folder}: {error.strerror}. Choose another.") from error

    def table(self, name: str, title: str | None, frame: pd.DataFrame, digits: int = 2) -> None:
        """Save a table as ``name.csv`` and, if it has a title, print it."""
        path = self.folder / f"{name}.csv"
        plain = isinstance(frame.index, pd.RangeIndex)
        write_atomically(path, table_bytes(frame.reset_index(drop=plain), path))
        if title is not None:
            text = frame.to_string(index=not plain, float_format=f"{{:.{digits}f}}".format)
            print(f"\n{title}\n{text}", flush=True)

    def plot(self, name: str, figure: "Figure") -> None:
        """Save a figure as ``name.png``."""
        figure.savefig(self.folder / f"{name}.png", dpi=110, bbox_inches="tight")

    def failures(self, run: JobResults) -> None:
        """Name the data sets that a run left out. If that is all of them, stop."""
        for name, message in run.failures.items():
            print(f"Left out {name}: {message}", file=sys.stderr)
        for warning in run.warnings:
            print(warning, file=sys.stderr)
        if not run.results:
            raise InputError("No data set could be used. See the reasons above.")

    def need_families(self, families: Iterable[str]) -> None:
        """Stop a study that leaves a family out, if too few are left."""
        if len(set(families)) < _LEAST_FAMILIES:
            raise InputError(f"This study needs data sets of at least {_LEAST_FAMILIES} families.")


def bars(values: pd.Series, label: str, title: str) -> "Figure":
    """Return a chart of some methods' scores, the first on top."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 1.2 + 0.3 * len(values)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(values.index[::-1], values[::-1]), fmt="%.1f", padding=3)
    axes.set(xlabel=label, title=title, xlim=(0, 105))
    return figure


def study_parser(description: str | None, results: str) -> argparse.ArgumentParser:
    """Return a parser with the options that every study takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", default=f"results/{results}", help="folder for the results")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="processes to use (default: every core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler to work on")
    return parser


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """Let the user name real data sets, in place of the bundled and generated ones."""
    parser.add_argument("--data", action="extend", nargs="+", metavar="FOLDER", help="or files")
    parser.add_argument("--openml", action="extend", nargs="+", metavar="NAME", help="or numbers")


def datasets_of(arguments: argparse.Namespace, task: str) -> list[DataSet]:
    """Return the data sets that the options name."""
    named = from_paths(arguments.data or [], task=task)
    return named + datasets.from_openml(arguments.openml or [], task) or datasets.bundled(task)


def workers_of(arguments: argparse.Namespace) -> Workers:
    """Return where the options say that the work should run."""
    return Workers(arguments.jobs, arguments.scheduler, package=Path(__file__).parent)


def run_script(main: Callable[[], None]) -> None:
    """Run a script, turning a fault in the input into one message and exit status 2."""
    try:
        main()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes.", file=sys.stderr)
        sys.exit(130)
