"""Section 6 of Lorena et al. (2018): predicting the error of fourteen regressors."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from cbr.arrays import Array, Floats
from cbr.runtime.runner import Workers
from cbr.similarity.scaling import (
    centred,
)
from metacase.retain.datasets import DataSet
from studies.encoding import encoded, folds
from studies.output import Output
from studies.running import run_each
from studies.svr_study import both_descriptions, sampled

_FOLDS = _REPEATS = 10


def regressors(seed: int) -> dict[str, Any]:
    """Return fourteen regressors. Kernel ridge is the mean of a Gaussian process."""
    return {
        "simple linear": make_pipeline(SelectKBest(f_regression, k=1), linear_model.Ridge(1e-6)),
        "linear": linear_model.BayesianRidge(),
        "1-NN": neighbors.KNeighborsRegressor(1),
        "5-NN": neighbors.KNeighborsRegressor(5),
        "stump": tree.DecisionTreeRegressor(max_depth=1, random_state=seed),
        "tree": tree.DecisionTreeRegressor(min_samples_leaf=5, random_state=seed),
        "forest": ensemble.RandomForestRegressor(30, random_state=seed),
        "MLP": MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", alpha=0.1, random_state=seed),
        "GP linear": KernelRidge(kernel="linear"),
        "GP quadratic": KernelRidge(kernel="poly", degree=2, gamma=1),
        "GP RBF": KernelRidge(kernel="rbf", gamma=1),
        "SVR linear": svm.SVR(kernel="linear", epsilon=0.01),
        "SVR quadratic": svm.SVR(kernel="poly", degree=2, coef0=1, gamma="auto", epsilon=0.01),
        "SVR RBF": svm.SVR(gamma="auto", epsilon=0.01),
    }


def _errors(seed: int, max_rows: int, dataset: DataSet) -> dict[str, Any]:
    cases = sampled(dataset, seed, max_rows)
    y, nmse = cases.targets, dict.fromkeys(regressors(seed), 0.0)
    for training, held_out in folds(len(cases), _FOLDS, seed):
        X, queries = encoded(cases, training, held_out)
        centre, span = y[training].mean(), np.ptp(y[training]) or 1
        for name, model in regressors(seed).items():
            with warnings.catch_warnings(action="ignore"):
                model.fit(X, (y[training] - centre) / span)
            errors = centre + span * model.predict(queries) - y[held_out]
            nmse[name] += errors @ errors / (y.var() * len(y))
    return {"nmse": nmse, **both_descriptions(cases, seed)}


def run_meta_regression(
    output: Output, sets: list[DataSet], max_rows: int, seed: int, workers: Workers
) -> None:
    """Measure each regressor on each data set, and write the section's tables and plot."""
    job, where = partial(_errors, seed, max_rows), output.checkpoints
    run = run_each(
        job, sets, label="regressors", settings=[seed, max_rows], folder=where, workers=workers
    )
    output.failures(run)
    nmse, measures, classical = (
        pd.DataFrame({name: each[key] for name, each in run.results.items()}).T
        for key in ("nmse", "complexity", "classical")
    )
    families = np.array([each.family for each in sets if each.name in run.results])
    output.need_families(families)
    output.table("regressors_nmse", None, nmse.rename_axis("dataset"))
    table = pd.DataFrame(index=pd.Index(nmse.columns, name="regressor"))
    for name, features in (("complexity", measures), ("classical", classical)):
        scores = [_meta_nmse(features.to_numpy(), nmse[c].to_numpy(), families, seed) for c in nmse]
        table[name], table[f"{name} p"] = np.transpose(scores)
    title = "NMSE of an SVR that predicts each regressor's NMSE, on unseen families; p is for < 1"
    output.table("meta_regression", title, table, 3)
    component = PCA(1).fit_transform(nmse)[:, 0]
    component *= np.sign(component @ nmse.mean(axis=1))
    filled = measures.fillna(measures.mean())
    tests = {name: tuple(stats.pearsonr(column, component)) for name, column in filled.items()}
    relevance = pd.DataFrame(tests, ["first component", "p"]).T.rename_axis("measure")
    each = pd.DataFrame({name: filled.corrwith(errors) for name, errors in nmse.items()})
    output.table("measures_and_regressors", None, each.rename_axis("measure"))
    among = nmse.corr().to_numpy()[np.triu_indices(nmse.shape[1], 1)].mean()
    title = f"Correlation with the errors (among the regressors it averages {among:.2f})"
    output.table("measures_and_errors", title, relevance, 3)
    clusters = KMeans(2, n_init=10, random_state=seed).fit_predict(centred(filled.to_numpy()))
    harder = clusters == int(component[clusters == 1].mean() > component[clusters == 0].mean())
    names = np.where(harder, "high complexity", "low complexity")
    centroids = filled.assign(sets=1.0).join(nmse).groupby(names).mean()
    centroids["sets"] = pd.Series(names).value_counts()
    output.table(
        "clusters", "Two clusters: mean measures and NMSE", centroids.T.rename_axis("of"), 3
    )
    figure = Figure(figsize=(11, 7), layout="constrained")
    for axes, (key, column) in zip(figure.subplots(3, 4).flat, filled.items(), strict=True):
        axes.scatter(column, component, c=np.where(harder, "C1", "C0"), s=12)
        axes.set_title(f"{key}: r = {tests[key][0]:.2f}")
    figure.supylabel("first component of the regressors' NMSE")
    output.plot("measures_and_errors", figure)


def _meta_nmse(features: Floats, y: Floats, families: Array, seed: int) -> tuple[float, float]:
    """Return the NMSE over repeated folds of families, and the p that it is not below 1."""
    groups, errors = pd.factorize(families)[0], np.zeros(len(y))
    for repeat in range(_REPEATS):
        for _, unseen in folds(groups.max() + 1, _FOLDS, seed + repeat):
            held = np.isin(groups, unseen)
            X, queries = centred(features[~held]), centred(features[held], like=features[~held])
            target = MinMaxScaler().fit(y[~held, None])
            model = svm.SVR().fit(X, target.transform(y[~held, None])[:, 0])
            predicted = target.inverse_transform(model.predict(queries)[:, None])[:, 0]
            errors[held] += (predicted - y[held]) ** 2 / _REPEATS
    p = stats.ttest_rel(errors, (y - y.mean()) ** 2, alternative="less").pvalue
    return float(errors.mean() / y.var()), float(p)
