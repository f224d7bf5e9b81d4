"""``audit`` beside cleanlab, on data with some labels made wrong. Needs the extra 'benchmark'."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale

from cbr.arrays import Floats, Ints, Mask, Singles, mask_of
from cbr.cases.casebase import CaseBase
from cbr.evaluation.ordering import stratified_folds
from cbr.runtime.runner import Workers
from maintenance.diagnosis.auditing import audit
from maintenance.usable import check_usable
from metacase.retain.datasets import DataSet, shuffled_rows
from studies.output import Output
from studies.running import run_each
from studies.statistics import compare

NO_ERRORS = "none"
HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2), "both": slice(None)}
_RARE = 0.25  # A class is rare below this share of the mean class size.
_SMALL, _LEAST_SMALL = 0.5, 20  # A share of the largest class; the cases needed for a figure.
_FEW, _WRONG_IN_FEW = 0.25, 15  # This share of the classes loses this percentage of its cases.
_FOLDS = 5
_NEIGHBOURS = (5, 10, 20)
_PENALTIES = (1, 10)  # scikit-learn's C. Unit vectors need more than its default.
_TREES, _TREES_ON_VECTORS, _MOST_ROWS_PER_TREE = 100, 40, 2000

# Given the cases and a seed, each method's name and the cases that it flags.
Methods = Callable[[CaseBase, int], dict[str, Mask]]


@dataclass(frozen=True, kw_only=True)
class Design:
    """How many rows of each data set are used, and the percentages of labels made wrong."""

    max_rows: int
    rates: tuple[float, ...]
    seed: int


def half_of(sets: list[DataSet], half: str) -> list[DataSet]:
    """Return the sets of every other family, in the order of the families' names."""
    families = sorted({each.family for each in sets})[HALVES[half]]
    return [each for each in sets if each.family in families]


def from_vectors(path: Path) -> DataSet:
    """Return the arrays ``X_train`` and ``y_train`` of an npz file, under the cosine metric."""
    version = f"{path.stat().st_size} {path.stat().st_mtime_ns}"
    return DataSet(path.stem, path.stem, partial(_read_vectors, path), version)


def _read_vectors(path: Path) -> CaseBase:
    with np.load(path) as stored:
        return CaseBase(stored["X_train"].astype(np.float64), stored["y_train"], "cosine")


def coordinates(cases: CaseBase) -> Floats:
    """Return unit vectors under the cosine, or else standardised numbers and indicators."""
    if cases.metric == "cosine":
        return normalize(cases.values)
    return scale(SimpleImputer(keep_empty_features=True).fit_transform(cases.table.indicators()))


def any_other_class(cases: CaseBase, random: np.random.Generator) -> Ints:
    """Return, for each case, another class at random."""
    count = len(cases.classes)
    return (cases.codes + random.integers(1, count, len(cases))) % count


def nearest_class(cases: CaseBase, random: np.random.Generator) -> Ints:
    """Return, for each case, the class whose mean is nearest to the mean of its own class."""
    means = pd.DataFrame(coordinates(cases)).groupby(cases.codes).mean().to_numpy()
    apart = cdist(means, means, "cosine" if cases.metric == "cosine" else "euclidean")
    np.fill_diagonal(apart, np.inf)
    return apart.argmin(axis=1)[cases.codes]


def nearest_enemy(cases: CaseBase, random: np.random.Generator) -> Ints:
    """Return, for each case, the class of the nearest case of another class."""
    return cases.codes[cases.nearest_enemies()[0]]


ERRORS = {"random": any_other_class, "nearest class": nearest_class, "nearest enemy": nearest_enemy}


def spoilt_labels(cases: CaseBase, design: Design) -> Iterator[tuple[str, float, Ints]]:
    """Yield the codes as they are, then with each kind and rate of error.

    The cases to spoil are drawn evenly, and are the same for every kind but the last.
    """
    yield NO_ERRORS, 0, cases.codes
    for kind, error in ERRORS.items():
        mistaken = error(cases, np.random.default_rng(design.seed))
        for rate in design.rates:
            order = np.random.default_rng([design.seed, round(100 * rate)]).permutation(len(cases))
            chosen = order[: max(1, round(rate / 100 * len(cases)))]
            yield kind, rate, np.where(mask_of(chosen, len(cases)), mistaken, cases.codes)
    yield "few classes", _WRONG_IN_FEW, _in_few_classes(cases, np.random.default_rng(design.seed))


def _in_few_classes(cases: CaseBase, random: np.random.Generator) -> Ints:
    """Return the codes after some classes, and no others, have lost cases to their nearest."""
    order = random.permutation(len(cases))
    # The classes of the first cases: so a large class is likelier to be drawn than a tiny one.
    few = pd.unique(cases.codes[order])[: math.ceil(_FEW * len(cases.classes))]
    members = order[np.isin(cases.codes[order], few)]
    chosen = members[: math.ceil(_WRONG_IN_FEW / 100 * len(members))]
    return np.where(mask_of(chosen, len(cases)), nearest_class(cases, random), cases.codes)


def by_audit(cases: CaseBase, seed: int) -> dict[str, Mask]:
    """Return the cases that ``audit`` flags."""
    table = audit(cases, seed)
    return {"audit": mask_of(table["row"][table["flagged"]], len(cases))}


def by_cleanlab(cases: CaseBase, seed: int) -> dict[str, Mask]:
    """Return the cases that cleanlab flags at its defaults, over each of several classifiers."""
    from cleanlab.filter import find_label_issues

    with warnings.catch_warnings(action="ignore"):
        return {
            f"cleanlab, {name}": find_label_issues(np.array(cases.codes), shares, n_jobs=1)
            for name, shares in _class_probabilities(cases, seed)
        }


def _class_probabilities(cases: CaseBase, seed: int) -> Iterator[tuple[str, Floats]]:
    votes = cases.codes[cases.neighbours(max(_NEIGHBOURS))]
    for k in _NEIGHBOURS:
        shares = [(votes[:, :k] == code).mean(axis=1) for code in range(len(cases.classes))]
        yield f"{k}-NN", np.column_stack(shares)
    X = coordinates(cases).astype(np.float32)
    for penalty in _PENALTIES:
        logistic = LogisticRegression(C=penalty, max_iter=200)
        yield f"logistic C={penalty}", _out_of_fold(logistic, X, cases)
    forest = RandomForestClassifier(
        _TREES_ON_VECTORS if cases.metric == "cosine" else _TREES,
        max_samples=_MOST_ROWS_PER_TREE if len(cases) > 2 * _MOST_ROWS_PER_TREE else None,
        random_state=seed,
    )
    yield "forest", _out_of_fold(forest, X, cases)


def _out_of_fold(model: BaseEstimator, X: Singles, cases: CaseBase) -> Floats:
    folds = stratified_folds(cases, _FOLDS)
    shares = np.zeros((len(cases), len(cases.classes)))
    for fold in range(_FOLDS):
        held = folds == fold
        fitted = clone(model).fit(X[~held], cases.codes[~held])
        shares[np.ix_(held, fitted.classes_)] = fitted.predict_proba(X[held])
    return shares


def scores_on(methods: Methods, design: Design, dataset: DataSet) -> list[dict[str, Any]]:
    """Return a row of scores for each method, kind of error and rate."""
    cases, rows = dataset.load(), []
    cases = cases.take(shuffled_rows(len(cases), design.seed, design.max_rows))
    check_usable(cases, 10)
    rare = (cases.class_sizes < _RARE * cases.class_sizes.mean())[cases.codes]
    small = (cases.class_sizes <= _SMALL * cases.class_sizes.max())[cases.codes]
    has_small = small.sum() >= _LEAST_SMALL
    flags: dict[bytes, dict[str, Mask]] = {}  # With two classes, every kind gives the same labels.
    for kind, rate, labels in spoilt_labels(cases, design):
        key, wrong = labels.tobytes(), labels != cases.codes
        if key not in flags:
            flags[key] = methods(CaseBase(cases.table, labels, cases.metric), design.seed)
        for method, flagged in flags[key].items():
            hits = np.sum(flagged & wrong)
            rows.append(
                {
                    "errors": kind,
                    "wrong %": rate,
                    "method": method,
                    "F1": 2 * hits / max(flagged.sum() + wrong.sum(), 1),
                    "precision": hits / max(flagged.sum(), 1),
                    "recall": hits / max(wrong.sum(), 1),
                    "flagged %": 100 * flagged.mean(),
                    "small flagged %": 100 * flagged[small].mean() if has_small else np.nan,
                    "rare blamed": np.sum(flagged & rare & ~wrong),
                    "rare and correct": np.sum(rare & ~wrong),
                }
            )
    return rows


def run_wrong_labels(output: Output, sets: list[DataSet], design: Design, workers: Workers) -> None:
    """Write each method's mean F1, and how many correct cases of rare classes it blames.

    cleanlab's results are saved, and reused by a later run. The audit is always run afresh.
    """
    theirs = run_each(
        partial(scores_on, by_cleanlab, design),
        sets,
        label="cleanlab",
        settings=design,
        folder=output.checkpoints,
        workers=workers,
    )
    output.failures(theirs)
    usable = [each for each in sets if each.name in theirs.results]
    ours = run_each(partial(scores_on, by_audit, design), usable, label="audit", workers=workers)
    output.failures(ours)
    rows = pd.DataFrame(
        {"dataset": name, **row}
        for name in ours.results
        for row in ours.results[name] + theirs.results[name]
    )
    output.table("audit_by_dataset", None, rows)
    conditions = ["errors", "wrong %"]
    tables = {each: _summary(part) for each, part in rows.groupby(conditions, sort=False)}
    title = f"Wrong labels in {len(ours.results)} data sets; wins and p are F1 against audit"
    output.table("audit", title, pd.concat(tables, names=conditions), 3)


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    # No user could do this: it takes the true labels to know which classifier did best.
    theirs = rows[rows["method"] != "audit"]
    best = theirs.loc[theirs.groupby("dataset")["F1"].idxmax()]
    rows = pd.concat([rows, best.assign(method="cleanlab, best on each set")])
    methods = rows.groupby("method", sort=False)
    means = methods[["F1", "precision", "recall", "flagged %", "small flagged %"]].mean()
    sums = methods[["rare blamed", "rare and correct"]].sum()
    tests = compare(rows.pivot(index="dataset", columns="method", values="F1"), "audit")
    return means.join(sums).join(tests.drop(columns="mean"))
