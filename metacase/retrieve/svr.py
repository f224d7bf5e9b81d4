"""Parameters for a support vector regressor, from the most similar regression problems.

After section 5 of Lorena et al. (2018). The parameters are for attributes and a target scaled to
[0, 1], with indicator columns for categories and missing values filled with the mean.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from cbr.cases.containers import Rows
from cbr.errors import InputError
from cbr.runtime.storage import FilePath
from cbr.solutions import REGRESSION
from complexity import DEFAULTS
from maintenance.usable import check_usable
from metacase.base.metacases import MetaCaseBase
from metacase.base.store import shipped
from metacase.retrieve.features import features_of, sample_of
from metacase.retrieve.retrieval import Retriever

# The paper takes the best of the one nearest problem, which is too often a fluke.
NEIGHBOURS = 10


@dataclass(frozen=True)
class SVRAdvice:
    """The parameters of an RBF ``SVR``, and the ``similar`` data sets on which they did best."""

    C: float
    gamma: float
    epsilon: float
    similar: tuple[str, ...] = ()

    def estimator(self) -> BaseEstimator:
        """Return an ``SVR`` with these parameters, inside the scaling that they assume."""
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import MinMaxScaler
        from sklearn.svm import SVR

        svr = SVR(C=self.C, gamma=self.gamma, epsilon=self.epsilon)
        return TransformedTargetRegressor(make_pipeline(scaler(), svr), transformer=MinMaxScaler())


def scaler() -> BaseEstimator:
    """Return a transformer from an array or a frame to complete numbers in [0, 1]."""
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), MinMaxScaler())
    return ColumnTransformer([("nominal", indicators, _nominal_columns)], remainder=numbers)


def _nominal_columns(X: Rows) -> list[int]:
    kinds = pd.DataFrame(X).infer_objects().dtypes
    return [at for at, kind in enumerate(kinds) if not pd.api.types.is_numeric_dtype(kind)]


def best_nearby(features: Floats, errors: Floats, query: Floats, count: int) -> tuple[int, Ints]:
    """Return the choice with the least mean error on the nearest meta-examples, and those.

    Nearness is the range-scaled L1 distance.
    """
    nearest, _ = Retriever(features, "range").nearest(query, count)
    return int(errors[nearest].mean(axis=0).argmin()), nearest


def recommend_svr(cases: CaseBase, meta: FilePath | None = None) -> SVRAdvice:
    """Return ``C``, ``gamma`` and ``epsilon`` for a regression case base.

    They assume attributes and a target scaled to [0, 1]; the advice's ``estimator()`` does that.
    ``meta`` is a file from ``scripts/run_regression.py``, in place of the shipped one.
    """
    check_usable(cases)
    if not cases.solutions.is_averaged:
        raise InputError("An SVR needs numeric targets. Make the CaseBase with task='regression'.")
    base = shipped("svr") if meta is None else MetaCaseBase.load(meta)
    errors = base.history(base.candidates, "nmse").dropna(axis=1)
    if errors.empty:
        raise InputError(f"{meta} holds no SVR parameters. Make it with scripts/run_regression.py.")
    measures = list(DEFAULTS[REGRESSION])
    measured = features_of(sample_of(cases, 0), 3, 0)
    query = np.array([measured[name] for name in measures])
    features = base.features[measures].to_numpy()
    best, nearest = best_nearby(features, errors.to_numpy(), query, NEIGHBOURS)
    parameters = errors.columns.to_numpy()[best].editor.settings
    return SVRAdvice(**parameters, similar=tuple(base.datasets[nearest]))
