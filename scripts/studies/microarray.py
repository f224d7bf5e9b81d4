"""The meta-miner on its own task: attribute selection and classification of microarrays."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from cbr.arrays import Floats
from cbr.evaluation.ordering import stratified_folds
from cbr.runtime.runner import Workers
from cbr.solutions import CLASSIFICATION
from maintenance.ontology import Ontology
from maintenance.usable import check_usable
from metacase.retain.datasets import DataSet, shuffled_rows
from metacase.retrieve.features import RETRIEVAL_MEASURES, features_of
from metacase.retrieve.planning.editors import METHOD
from metacase.retrieve.planning.search import Domain, name_of_workflow
from studies import gene_ranking
from studies.encoding import encoded
from studies.output import Output
from studies.planning import Results, report_planning
from studies.running import run_each

_GENES, _FOLDS = 10, 10
_FEATURES = ["F1", "T2", "N2", "N3", "C1", "log_cases", "log_classes", "largest_class", "accuracy"]
_ONTOLOGY = Ontology(
    parents={
        **dict.fromkeys(["selection", "classifier"]),
        **dict.fromkeys(["univariate", "multivariate"], "selection"),
        **dict.fromkeys(["impurity"], "univariate"),
        **dict.fromkeys(["tree", "linear", "local", "generative", "margin"], "classifier"),
    },
    facts=frozenset({"selected", "model"}),
    initial=frozenset(),
    goal=frozenset({"model"}),
)
_SELECTORS = {
    "IG": (gene_ranking.information_gain, ["impurity"]),
    "CHI": (gene_ranking.chi_square, ["univariate"]),
    "ReliefF": (gene_ranking.relief, ["multivariate"]),
    "SVMRFE": (gene_ranking.svm_rfe, ["multivariate"]),
    "Gini": (gene_ranking.gini, ["impurity"]),
}
_CLASSIFIERS = {
    "1NN": (KNeighborsClassifier(1), ["local"]),
    "C4.5": (DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2), ["tree"]),
    "CART": (DecisionTreeClassifier(), ["tree"]),
    "NBN": (GaussianNB(), ["generative"]),
    "LR": (LogisticRegression(C=10), ["linear"]),
    "SVMl": (SVC(kernel="linear"), ["linear", "margin"]),
    "SVMr": (SVC(), ["local", "margin"]),
    "LDA": (LinearDiscriminantAnalysis(), ["linear", "generative"]),
    "RDT": (ExtraTreeClassifier(), ["tree"]),
}
_NEVER_RUN = {"Gini", "LDA", "RDT"}
_POPULAR = ["CHI+C4.5", "CHI+NBN", "CHI+SVMl", "SVMRFE+C4.5", "SVMRFE+SVMl"]  # The paper's order.
DOMAIN = Domain(
    _ONTOLOGY,
    tuple(
        _ONTOLOGY.operator(name, concepts, forbids={"model", fact}, adds={fact})
        for operators, fact in ((_SELECTORS, "selected"), (_CLASSIFIERS, "model"))
        for name, (_, concepts) in operators.items()
    ),
    depth=2,
)


def _accuracies(seed: int, dataset: DataSet) -> dict[str, Any]:
    cases = dataset.load()
    check_usable(cases, _FOLDS)
    cases = cases.take(shuffled_rows(len(cases), seed, None))
    folds = stratified_folds(cases, _FOLDS)
    right: dict[str, float] = {}
    for fold in range(_FOLDS):
        training, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        (X, queries), y = encoded(cases, training, held_out), cases.codes[training]
        with warnings.catch_warnings(action="ignore"):
            views: dict[str, Any] = {"": slice(None)}
            for name, (rank, _) in _SELECTORS.items():
                views[f"{name}+"] = np.argsort(-rank(X, y), kind="stable")[:_GENES]
            for prefix, columns in views.items():
                for name, (model, _) in _CLASSIFIERS.items():
                    predicted = _predict(model, seed, X[:, columns], y, queries[:, columns])
                    hits = np.sum(predicted == cases.codes[held_out])
                    right[prefix + name] = right.get(prefix + name, 0) + 100 * hits / len(cases)
    features = features_of(cases, 3, seed, [*RETRIEVAL_MEASURES[CLASSIFICATION], "F1", "T2"])
    return {"features": features, "accuracies": right}


def _predict(model: Any, seed: int, X: Floats, y: Any, queries: Floats) -> Any:
    model = clone(model)
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    return model.fit(X, y).predict(queries)


def run_microarrays(output: Output, sets: list[DataSet], seed: int, workers: Workers) -> None:
    """Cross-validate 54 workflows, and tell the planner the paper's 35."""
    job, folder = partial(_accuracies, seed), output.checkpoints
    run = run_each(job, sets, label="microarrays", settings=seed, folder=folder, workers=workers)
    output.failures(run)
    workflows = list(DOMAIN.workflows())
    names = list(map(name_of_workflow, workflows))
    table, features = (
        pd.DataFrame({name: each[key] for name, each in run.results.items()}).T
        for key in ("accuracies", "features")
    )
    output.table("microarrays_by_dataset", None, table.rename_axis("dataset"))
    known = [at for at, name in enumerate(names) if not _NEVER_RUN & set(name.split("+"))]
    families = np.array([each.family for each in sets if each.name in run.results])
    results = Results(
        DOMAIN, workflows, known, features[_FEATURES].to_numpy(), table[names].to_numpy(), families
    )
    popular = {"popularity": list(map(names.index, _POPULAR))}
    report_planning(output, "microarrays", results, METHOD, popular)
