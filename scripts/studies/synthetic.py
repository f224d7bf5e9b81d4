"""Section 4 of Lorena et al. (2018): the measures on polynomials and sines."""

import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from cbr.cases.casebase import CaseBase
from cbr.runtime.runner import Workers
from cbr.solutions import REGRESSION
from complexity import DEFAULTS, describe
from metacase.retain.datasets import DataSet
from studies.output import Output
from studies.running import run_each
from studies.statistics import friedman_nemenyi

FUNCTIONS = ("pol1", "pol3", "pol5", "sin1", "sin3")
NOISES, DIMENSIONS, ROWS = (0.0, 0.5, 1.0), (1, 2, 5, 10), 500
MEASURES = list(DEFAULTS[REGRESSION])


def synthetic_cases(function: str, dimensions: int, noise: float, *seed: int) -> CaseBase:
    """Draw one data set of the paper's equation 14 or 15."""
    random, order = np.random.default_rng(seed), int(function[3:])
    X = random.random((ROWS, dimensions))
    if function.startswith("pol"):
        y = (X[:, :, None] ** np.arange(1, order + 1) * random.random((dimensions, order))).sum(
            (1, 2)
        )
    else:
        y = np.sin(2 * np.pi * order * X + random.uniform(0, np.pi, dimensions)).sum(axis=1)
    return CaseBase(X, y + random.normal(0, noise, ROWS), task=REGRESSION)


def _measure_draws(draws: int, kind: DataSet) -> list[list[float]]:
    load: partial[CaseBase] = kind.load  # type: ignore[assignment]
    return [list(describe(load(draw))["value"]) for draw in range(draws)]


def run_synthetic(output: Output, draws: int, seed: int, workers: Workers) -> None:
    """Measure ``draws`` data sets of each kind, and write the section's tables and plots."""
    kinds = {str(kind): kind for kind in product(FUNCTIONS, DIMENSIONS, NOISES)}
    sets = [
        DataSet(name, name, partial(synthetic_cases, *kind, seed, at))
        for at, (name, kind) in enumerate(kinds.items())
    ]
    job, settings = partial(_measure_draws, draws), [draws, seed]
    run = run_each(
        job, sets, label="synthetic", settings=settings, folder=output.checkpoints, workers=workers
    )
    output.failures(run)
    rows = [(*kinds[name], *values) for name, many in run.results.items() for values in many]
    table = pd.DataFrame(rows, columns=["function", "dimensions", "noise", *MEASURES])
    output.table("synthetic_measures", None, table)
    output.plot("synthetic_boxes", _boxes(table))
    title = f"Pairs of functions (of 10) told apart in {len(table):,} data sets, by Nemenyi's test"
    output.table("synthetic_pairs", title, _pairs_told_apart(table))
    correlation = table[MEASURES].corr().rename_axis("measure")
    output.table("synthetic_correlation", "Correlation of the measures", correlation)
    pca = PCA().fit(scaled := StandardScaler().fit_transform(table[MEASURES]))
    loadings = pd.DataFrame(pca.components_, pd.Index(range(1, 13), name="component"), MEASURES)
    loadings.insert(0, "variance %", 100 * pca.explained_variance_ratio_)
    output.table("synthetic_pca", "Principal components", loadings.head(5))
    output.plot("synthetic_pca", _components(table, pca.transform(scaled), correlation))
    title = "Error (%) in naming the function, by 10-fold cross-validation; guessing gives 80"
    output.table("synthetic_errors", title, _classifier_errors(table, seed), 1)


def _pairs_told_apart(table: pd.DataFrame) -> pd.DataFrame:
    counts = pd.DataFrame(0, pd.Index(NOISES, name="noise"), MEASURES[:-1])
    for (noise, part), name in product(table.groupby("noise"), counts):
        blocks = pd.DataFrame({f: each[name].to_numpy() for f, each in part.groupby("function")})
        overall, _, p = friedman_nemenyi(blocks)
        apart = int(np.sum(p.to_numpy() < 0.05)) // 2
        counts.loc[counts.index == noise, str(name)] = apart if overall < 0.05 else 0
    return counts


def _classifier_errors(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    models = {
        "random forest": RandomForestClassifier(random_state=seed),
        "MLP": MLPClassifier((8,), solver="lbfgs", max_iter=500, random_state=seed),
        "SVM": SVC(kernel="linear"),
        "3-NN": KNeighborsClassifier(3),
    }
    errors = pd.DataFrame(np.nan, pd.Index(NOISES, name="noise"), list(models))
    for (noise, part), (name, model) in product(table.groupby("noise"), models.items()):
        folds = StratifiedKFold(min(10, len(part) // 5), shuffle=True, random_state=seed)
        with warnings.catch_warnings(action="ignore"):
            pipeline = make_pipeline(MinMaxScaler(), model)
            right = cross_val_score(
                pipeline, part[MEASURES], part["function"].to_numpy(str), cv=folds
            )
        errors.loc[noise, name] = 100 - 100 * right.mean()
    return errors


def _boxes(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(12, 7), layout="constrained")
    panels = figure.subplots(3, 4).ravel()
    for axes, name in zip(panels, MEASURES[:-1], strict=False):
        for place, (noise, part) in enumerate(table.groupby("noise")):
            axes.boxplot(
                [each[name] for _, each in part.groupby("function")],
                positions=4 * np.arange(len(FUNCTIONS)) + place,
                widths=0.8,
                patch_artist=True,
                showfliers=False,
                boxprops={"facecolor": f"C{place}", "label": f"noise {noise}"},
                medianprops={"color": "black"},
            )
        axes.set(title=name, xticks=4 * np.arange(len(FUNCTIONS)) + 1, xticklabels=FUNCTIONS)
    handles = panels[0].patches[:: len(FUNCTIONS)]
    panels[-1].legend(handles, [f"noise {noise}" for noise in NOISES], loc="center")
    panels[-1].axis("off")
    return figure


def _components(table: pd.DataFrame, points: np.ndarray, correlation: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    figure.colorbar(left.imshow(correlation, cmap="RdBu", vmin=-1, vmax=1))
    left.set(title="Correlation", xticks=range(12), yticks=range(12))
    left.set(xticklabels=MEASURES, yticklabels=MEASURES)
    for function in FUNCTIONS:
        shown = ((table["function"] == function) & (table["noise"] == 0)).to_numpy()
        right.scatter(*points[shown, :2].T, s=8, label=function)
    right.set(title="Data sets without noise", xlabel="component 1", ylabel="component 2")
    right.legend()
    return figure
