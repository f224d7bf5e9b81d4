"""What the kept file of an aggressive run scores in use, beside the figure that was reported."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, OneHotEncoder

from cbr.arrays import Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.runtime.runner import Workers
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCaseBase
from metacase.retain.datasets import DataSet
from metacbr import maintain
from studies.output import Output
from studies.running import run_each
from studies.splits import reported_half, without_its_family, yardstick_splits

_LEAST_ROWS = 400  # On smaller data sets, a loss is mostly noise.
_K = 3


def fitted_in_scikit_learn(cases: CaseBase, rows: Ints) -> Any:
    """Return the usual 3-NN pipeline that has only some of the cases."""
    nominal, has_classes = cases.table.nominal, cases.solutions.has_classes
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), MinMaxScaler())
    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    # Two categories are then 1 apart, as are the ends of a range.
    categories = make_pipeline(indicators, FunctionTransformer(lambda X: X / np.sqrt(2)))
    columns = ColumnTransformer([("numbers", numbers, ~nominal), ("others", categories, nominal)])
    kind = KNeighborsClassifier if has_classes else KNeighborsRegressor
    scaling = Normalizer() if cases.metric == "cosine" else columns
    model, labels = make_pipeline(scaling, kind(min(_K, len(rows)))), cases.labels[rows]
    with warnings.catch_warnings(action="ignore"):
        return model.fit(cases.values[rows], labels.astype(str) if has_classes else labels)


def in_scikit_learn(split: Split, rows: Ints) -> float:
    """Return the accuracy of that pipeline on a split's held-out cases."""
    model = fitted_in_scikit_learn(split.base, rows)
    return 100 * model.score(split.held_out.values, split.held_out.labels.astype(str))


def _on_dataset(meta: MetaCaseBase, seed: int, count: int, dataset: DataSet) -> dict[str, Any]:
    cases, unseen, rows = dataset.load(), without_its_family(meta, dataset), []
    check_usable(cases, 10)
    for split in yardstick_splits(cases, seed, count):
        result = maintain(split.base, aggressive=True, meta=unseen, random_state=seed)
        kept, everyone = np.flatnonzero(result.edit.kept), np.arange(len(split.base))
        true = 100 * result.reasoner.score(split.held_out)
        rows.append(
            {
                "deleted": 100 - 100 * len(kept) / len(everyone),
                "loss in scikit-learn": in_scikit_learn(split, everyone)
                - in_scikit_learn(split, kept),
                "reported": result.accuracy_after,
                "KNNClassifier on the kept file": true,
                "reported minus true": result.accuracy_after - true,
            }
        )
    return {"rows": len(cases)} | {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def run_deployment(
    output: Output, sets: list[DataSet], meta: MetaCaseBase, seed: int, count: int, workers: Workers
) -> None:
    """Write the figures by data set, and their means."""
    job, folder = partial(_on_dataset, meta, seed, count), output.checkpoints
    settings = [seed, count, [case.key for case in meta.cases], meta.choices]
    run = run_each(job, sets, label="deployment", settings=settings, folder=folder, workers=workers)
    output.failures(run)
    table = pd.DataFrame(run.results).T.rename_axis("dataset")
    output.table("deployment_by_dataset", None, table)
    is_large = table.pop("rows") >= _LEAST_ROWS
    parts = {
        "all": table,
        f"{_LEAST_ROWS} rows or more": table[is_large],
        "those, of every second family": table[is_large & table.index.isin(reported_half(sets))],
    }
    means = {name: {"sets": len(part), **part.mean()} for name, part in parts.items()}
    output.table("deployment", "--aggressive, in use", pd.DataFrame(means).rename_axis("figure"))
