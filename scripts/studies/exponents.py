"""How the time of our editors, and of some scikit-learn models, grows with rows and attributes."""

import json
import warnings
from collections.abc import Mapping, Sequence

import pandas as pd
from sklearn import base, ensemble, linear_model, svm

from cbr.runtime.storage import write_atomically
from cbr.solutions import CLASSIFICATION, REGRESSION
from metacase.costs import CostModel, fit_cost, probe_seconds
from studies.output import Output

_FORESTS = ["RandomForest", "ExtraTrees", "AdaBoost"]
_MODELS = [
    getattr(ensemble, name + kind) for kind in ("Regressor", "Classifier") for name in _FORESTS
]
_MODELS += [linear_model.LinearRegression, linear_model.LogisticRegression, svm.SVR, svm.SVC]


def time_editors(
    output: Output, rows: Mapping[str, Sequence[int]], attributes: Sequence[int]
) -> None:
    """Fit each editor or measure on its rows, and save the fits as the product ships them."""
    probe = probe_seconds()
    models = {name: fit_cost(name, sizes, attributes, repeats=1) for name, sizes in rows.items()}
    _report(output, "editors", models)
    fits = {
        name: {key: float(f"{getattr(m, key):.4g}") for key in "cab"} for name, m in models.items()
    }
    content = {"version": 1, "probe_seconds": round(probe, 5), "editors": fits}
    write_atomically(output.folder / "costs.json", json.dumps(content, indent=1).encode() + b"\n")


def time_models(output: Output, rows: Sequence[int], attributes: Sequence[int]) -> None:
    """Fit ten scikit-learn models, with their default parameters."""
    models = {}
    for model in _MODELS:
        task = REGRESSION if base.is_regressor(model()) else CLASSIFICATION
        with warnings.catch_warnings(action="ignore"):
            models[model.__name__] = fit_cost(model(), rows, attributes, task=task, repeats=1)
    _report(output, "models", models)


def _report(output: Output, name: str, models: dict[str, CostModel]) -> None:
    rows = {
        key: (
            model.a,
            *model.a_interval,
            model.b,
            *model.b_interval,
            model.timings["seconds"].max(),
        )
        for key, model in models.items()
    }
    columns = ["a", "a from", "a to", "b", "b from", "b to", "longest s"]
    title = "time = c * rows^a * attributes^b, with 95% intervals"
    output.table(name, title, pd.DataFrame(rows, columns).T.rename_axis(name))
    for key, model in models.items():
        output.plot("".join(each if each.isalnum() else "_" for each in key), model.plot())
