"""Section 5 of Lorena et al. (2018): SVR parameters from the nearest meta-example."""

import warnings
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.svm import SVR

from cbr.arrays import Floats
from cbr.cases.casebase import CaseBase
from cbr.runtime.runner import Workers
from complexity import describe
from maintenance.specs import EditorSpec
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCase, MetaCaseBase
from metacase.candidates import Candidate
from metacase.retain.datasets import DataSet, shuffled_rows
from metacase.retain.scoring import meta_case_about
from metacase.retrieve.svr import NEIGHBOURS, best_nearby
from studies.classical import classical_features
from studies.encoding import encoded, folds
from studies.output import Output
from studies.running import run_each
from studies.statistics import compare, friedman_nemenyi

_LEAST_CASES = 10


@dataclass(frozen=True)
class Grid:
    """Every ``step``-th power of two in the paper's ranges. Step 1 is its 3,192 configurations."""

    step: int
    folds: int
    max_rows: int
    max_iterations: int
    seed: int

    def configurations(self) -> list[tuple[float, ...]]:
        """Return each (gamma, C, epsilon)."""
        ranges = (range(-15, 4), range(-5, 16), range(-8, 0))
        return list(product(*([2.0**power for power in each[:: self.step]] for each in ranges)))


def sampled(dataset: DataSet, seed: int, max_rows: int) -> CaseBase:
    """Load a regression data set, shuffled and cut."""
    cases = dataset.load()
    check_usable(cases, _LEAST_CASES)
    return cases.take(shuffled_rows(len(cases), seed, max_rows))


def both_descriptions(cases: CaseBase, seed: int) -> dict[str, Any]:
    """Return the complexity measures, and the classical meta-features."""
    measures = describe(cases, random_state=seed)["value"].to_dict()
    return {"complexity": measures, "classical": classical_features(cases)}


def _search(grid: Grid, dataset: DataSet) -> dict[str, Any]:
    cases = sampled(dataset, grid.seed, grid.max_rows)
    width = cases.table.indicators().shape[1]
    configurations, y = [*grid.configurations(), (1 / width, 1.0, 0.1)], cases.targets
    errors = []
    for training, held_out in folds(len(cases), grid.folds, grid.seed):
        X, queries = encoded(cases, training, held_out)
        low, span = y[training].min(), np.ptp(y[training]) or 1
        apart = cdist(X, X, "sqeuclidean"), cdist(queries, X, "sqeuclidean")
        predictions = low + span * _predict(configurations, apart, (y[training] - low) / span, grid)
        errors.append(((predictions - y[held_out]) ** 2).sum(axis=1) / (y.var() * len(y)))
    about = vars(
        meta_case_about(cases, dataset=dataset.name, family=dataset.family, split=grid.seed, k=1)
    )
    return {"about": about, "errors": np.round(errors, 7), **both_descriptions(cases, grid.seed)}


def _predict(
    configurations: list[tuple[float, ...]], apart: tuple[Floats, Floats], y: Floats, grid: Grid
) -> Floats:
    predictions, kernels = [], {}
    unchecked = sklearn.config_context(assume_finite=True, skip_parameter_validation=True)
    with warnings.catch_warnings(action="ignore"), unchecked:
        for gamma, C, epsilon in configurations:
            if gamma not in kernels:
                kernels = {gamma: [np.exp(-gamma * each) for each in apart]}
            among, to_queries = kernels[gamma]
            svr = SVR(kernel="precomputed", C=C, epsilon=epsilon, max_iter=grid.max_iterations)
            svr.fit(among, y)
            predictions.append(to_queries[:, svr.support_] @ svr.dual_coef_[0] + svr.intercept_)
    return np.array(predictions)


def run_svr(output: Output, sets: list[DataSet], grid: Grid, workers: Workers) -> None:
    """Search the grid on each data set, compare the ways to skip that, and save the meta-cases."""
    job, folder = partial(_search, grid), output.checkpoints
    run = run_each(
        job, sets, label="SVR grid", settings=asdict(grid), folder=folder, workers=workers
    )
    output.failures(run)
    results = list(run.results.values())
    configurations = [as_candidate(*each) for each in grid.configurations()]
    nmse = np.array([np.sum(each["errors"], axis=0) for each in results])
    cases = []
    for result, row in zip(results, nmse, strict=True):
        errors = zip(configurations, row[:-1], strict=True)
        outcomes = {name: {"nmse": float(f"{error:.3g}")} for name, error in errors}
        features = {name: float(f"{value:.5g}") for name, value in result["complexity"].items()}
        cases.append(MetaCase(**result["about"] | {"features": features, "results": outcomes}))
    base = MetaCaseBase(tuple(cases), asdict(grid))
    base.save(output.folder / "svr.json")
    output.need_families(base.families)
    table = _methods(results, nmse, base.families).set_axis(pd.Index(run.results, name="dataset"))
    output.table("svr_nmse", None, table)
    overall, ranks, pairs = friedman_nemenyi(table)
    summary = compare(-table, "default").assign(mean=table.mean())
    summary.insert(1, "median", table.median())
    summary = summary.assign(rank=ranks, nemenyi_p=pairs["default"])
    title = (
        f"NMSE of SVR on {len(table)} data sets, {len(configurations):,} configurations, each "
        f"family unseen. Wins and p are against the default; Friedman p = {overall:.2g}"
    )
    output.table("svr", title, summary, 3)
    figure = Figure(figsize=(4.5, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.loglog(table["default"], table["recommend_svr"], "o", ms=4)
    axes.axline((1, 1), (2, 2), color="grey", lw=1)
    axes.set(xlabel="NMSE with the default parameters", ylabel="NMSE with the recommended ones")
    output.plot("svr", figure)


def _methods(results: list[dict[str, Any]], nmse: Floats, families: np.ndarray) -> pd.DataFrame:
    measures, classical = (
        pd.DataFrame([each[key] for each in results]).to_numpy(float)
        for key in ("complexity", "classical")
    )
    selectors = {
        "recommend_svr": (measures, NEIGHBOURS),
        "nearest, by complexity": (measures, 1),
        "nearest, by classical features": (classical, 1),
    }
    grid, rows = nmse[:, :-1], []
    for at, result in enumerate(results):
        others = families != families[at]
        row = {
            name: grid[at, best_nearby(features[others], grid[others], features[at], count)[0]]
            for name, (features, count) in selectors.items()
        }
        row["best single configuration"] = grid[at, grid[others].mean(axis=0).argmin()]
        row["default"] = nmse[at, -1]
        by_fold = np.array(result["errors"])[:, :-1]
        row["grid, chosen on the other folds"] = sum(e[(grid[at] - e).argmin()] for e in by_fold)
        row["grid, in hindsight"] = grid[at].min()
        rows.append(row)
    return pd.DataFrame(rows)


def as_candidate(gamma: float, C: float, epsilon: float) -> Candidate:
    """Return a configuration as the meta-case base stores it."""
    values = {"gamma": float(gamma), "C": float(C), "epsilon": float(epsilon)}
    return Candidate(editor=EditorSpec.of("svr", **values))
