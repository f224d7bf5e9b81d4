"""``Maintainer`` on streams, over a year without drift, and beside river for speed."""

import pickle
import time
from collections.abc import Hashable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from cbr.arrays import Array, Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, install_command
from cbr.reasoners.classifier import KNNClassifier
from cbr.runtime.runner import Workers
from cbr.runtime.threads import limit_threads
from cbr.search import lists
from maintenance.online.policies import POLICIES, STEADY
from maintenance.online.state import State
from metacase.retain.datasets import DataSet, name_of_file
from metacbr.updating.maintainer import Maintainer
from studies.output import Output
from studies.running import run_each

WARM_UP, BATCH = 500, 100
BUDGETS = (100, 500)
MONTHS, LEAST_ROWS = 12, 3000
_MOST_TESTED, _MOST_LEARNED = 4000, 9000
_SHARES_KEPT = (0.02, 0.1)
_TIMED_BUDGET, _TIMED_BATCHES = 500, 60
_FULL_MEMORY = 5000  # The timing starts after so many cases, when a batch costs the most.


def _batches(total: int) -> Iterator[slice]:
    return (slice(*pair) for pair in pairwise([0, *range(WARM_UP, total, BATCH), total]))


def run_streams(output: Output, folder: Path) -> None:
    """Replay each CSV file of numbers, with the class last. Each batch is scored, then learned."""
    rows = []
    for path in sorted(folder.glob("*.csv*")):
        if path.name != "manifest.csv":
            table = pd.read_csv(path)
            X, y = table.iloc[:, :-1].to_numpy(np.float64), table.iloc[:, -1].to_numpy()
            for keep in BUDGETS:
                alone = {"steady_alone": steady_alone(X, y, keep)}
                rows.append({"stream": name_of_file(path), **_replay(X, y, keep), **alone})
    if not rows:
        raise InputError(f"There are no CSV files in {folder}.")
    table = pd.DataFrame(rows).set_index(["keep", "stream"]).sort_index()
    output.table("streams", "Streams", table, 1)


def steady_alone(X: Floats, y: Ints, keep: int) -> object:
    """Return the accuracy with no other policy to choose."""
    with mock.patch.dict(POLICIES, {STEADY: POLICIES[STEADY]}, clear=True):
        return _replay(X, y, keep)["accuracy"]


def _replay(X: Floats, y: Ints, keep: int) -> dict[str, object]:
    """Every rival was scored under the scaling of the first cases, so the served cases are too."""
    maintainer, codes, right = Maintainer(keep), pd.factorize(y)[0], 0
    metric = CaseBase(X[:WARM_UP], y[:WARM_UP]).fitted_metric
    for batch in _batches(len(y)):
        if batch.start:
            kept = maintainer.kept_
            voters, _ = metric.nearest_points(metric.encode(X[batch]), metric.encode(X[kept]), 3)
            right += int(np.count_nonzero(lists.vote(voters, codes[kept]) == codes[batch]))
        maintainer.partial_fit(X[batch], y[batch])
    scored = maintainer.history_.iloc[1:]
    return {
        "keep": keep,
        "accuracy": 100 * right / (len(y) - WARM_UP),
        "own_scaling": np.average(scored["accuracy"], weights=scored["cases"]),
        "added": scored["added"].mean(),
        "shifts": scored["shifts"].map(bool).sum(),
        "falls": scored["falls"].map(bool).sum(),
        "mostly": scored["policy"].mode()[0],
    }


def run_year(output: Output, sets: list[DataSet], seed: int, workers: Workers) -> None:
    """Compare twelve updates with a k-NN that keeps every case, on shuffled cases."""
    run = run_each(partial(_year, seed=seed), sets, label="year", workers=workers)
    output.failures(run)
    rows = [{"dataset": name, **row} for name, rows in run.results.items() for row in rows]
    if not rows:
        raise InputError(f"A year needs a data set of at least {LEAST_ROWS:,} cases.")
    table = pd.DataFrame(rows)
    table["lead"] = table["updates"] - table["all"]
    output.table("year", "A year without drift", table, 1)
    output.table("year-means", "Means", table.drop(columns="dataset").groupby("share").mean(), 2)


def _year(dataset: DataSet, seed: int) -> list[dict[str, float]]:
    cases = dataset.load()
    if len(cases) < LEAST_ROWS:
        return []
    order = np.random.default_rng(seed).permutation(len(cases))
    tested, learned = np.split(order, [min(len(cases) // 3, _MOST_TESTED)])
    test, learned = cases.take(tested), learned[:_MOST_LEARNED]
    rows, everything = [], KNNClassifier().fit(cases.take(learned))
    whole = _scores("all", everything.predict(test), test.labels)
    for share in _SHARES_KEPT:
        keep = int(share * len(learned))
        maintainer = Maintainer(keep, random_state=seed)
        for month in np.array_split(learned, MONTHS):
            maintainer.partial_fit(cases.take(month))
        history = maintainer.history_
        rows.append(
            {
                "share": 100 * share,
                "keep": keep,
                **_scores("updates", maintainer.predict(test), test.labels),
                **whole,
                "replaced": 100 * history["added"].iloc[MONTHS // 2 :].mean() / keep,
                "false_alarms": int(history["shifts"].map(bool).sum()),
                "false_falls": int(history["falls"].map(bool).sum()),
            }
        )
    return rows


def _scores(name: str, answers: Array, truth: Array) -> dict[str, float]:
    is_right = pd.Series(100.0 * (answers == truth))
    return {name: is_right.mean(), f"{name}_balanced": is_right.groupby(truth).mean().mean()}


def generated(size: int, attributes: int, seed: int) -> tuple[Floats, Ints]:
    """Return four overlapping classes in ten clusters, whose centres wander slowly."""
    random = np.random.default_rng(seed)
    centres, headings = random.normal(size=(2, 10, attributes)) * 3 / np.sqrt(attributes)
    clusters = random.integers(10, size=size)
    moved = np.sin(np.arange(size) / 20_000)[:, None] * headings[clusters]
    return centres[clusters] + moved + random.normal(size=(size, attributes)), clusters % 4


def run_speed(output: Output, widths: list[int], seed: int) -> None:
    """Time predicting and learning, on one thread, beside river's exact window of the same size."""
    rows = []
    for attributes in widths:
        X, y = generated(_FULL_MEMORY + _TIMED_BATCHES * BATCH, attributes, seed)
        with mock.patch.object(State, "may_wait", return_value=False):
            at_once = _race(X, y)
        rows.append({"attributes": attributes, **_race(X, y)})
        rows[-1]["ratio_if_none_wait"] = at_once["ours"] / at_once["river"]
    table = pd.DataFrame(rows)
    output.table("speed", "Cases a second", table.assign(ratio=table["ours"] / table["river"]), 1)


def _race(X: Floats, y: Ints) -> dict[str, float]:
    """The two take turns, batch by batch, so that a busy computer slows both alike."""
    try:
        from river.neighbors import KNNClassifier, LazySearch
    except ImportError as error:
        raise InputError(f"This study needs river: {install_command('benchmark')}") from error

    ours = Maintainer(_TIMED_BUDGET)
    theirs = KNNClassifier(n_neighbors=3, engine=LazySearch(window_size=_TIMED_BUDGET))
    seconds = []
    with limit_threads(1):
        for batch in _batches(len(y)):
            is_timed = batch.start >= _FULL_MEMORY
            cases: list[dict[Hashable, float]] = [dict(enumerate(row)) for row in X[batch].tolist()]
            start = time.process_time()
            for case, label in zip(cases, y[batch].tolist(), strict=True):
                if is_timed:
                    theirs.predict_one(case)
                theirs.learn_one(case, label)
            rivers = time.process_time() - start
            own = _timed(ours, X[batch], y[batch], predicts=batch.start > 0)
            seconds += [(own, rivers)] * is_timed
    return dict(zip(("ours", "river"), BATCH / np.mean(seconds, axis=0), strict=True))


def _timed(maintainer: Maintainer, X: Floats, y: Ints, predicts: bool) -> float:
    start = time.process_time()
    if predicts:
        maintainer.predict(X)
    maintainer.partial_fit(X, y)
    return time.process_time() - start


def run_length(output: Output, lengths: list[int], attributes: int, seed: int) -> None:
    """Show the time for a batch, and all that the maintainer holds, as a stream goes on."""
    X, y = generated(max(lengths), attributes, seed)
    maintainer, seconds, rows = Maintainer(_TIMED_BUDGET), [], []
    with limit_threads(1):
        for batch in _batches(len(y)):
            seconds.append(_timed(maintainer, X[batch], y[batch], predicts=batch.start > 0))
            if batch.stop in lengths:
                rows.append(
                    {
                        "cases": batch.stop,
                        "milliseconds": 1000 * np.mean(seconds[-_TIMED_BATCHES:]),
                        "megabytes": len(pickle.dumps(maintainer)) / 1e6,  # Only to weigh it.
                    }
                )
    output.table("length", f"A long stream of {attributes} attributes", pd.DataFrame(rows), 2)
