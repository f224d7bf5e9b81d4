"""Parameters for a support vector regressor, from the most similar regression problem.

After section 5 of Lorena et al. (2018). The parameters are for attributes and a target scaled to
[0, 1], with indicator columns for categories and gaps filled with the mean.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from cbr.casebase import CaseBase
from cbr.errors import InputError
from cbr.targets import REGRESSION
from complexity import DEFAULTS
from maintenance.usable import check_usable
from metacase.features import features_of, sample_of
from metacase.retrieval import Retriever
from metacase.store import FilePath, MetaCaseBase, shipped

BEST = "best"  # The one outcome of each meta-case: C, gamma, epsilon and their nmse.


@dataclass(frozen=True)
class SVRAdvice:
    """The parameters of an RBF ``SVR``, and the ``dataset`` on which they were best."""

    C: float
    gamma: float
    epsilon: float
    dataset: str
    distance: float

    def estimator(self) -> Any:
        """Return an ``SVR`` with these parameters, inside the scaling that they assume."""
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import MinMaxScaler
        from sklearn.svm import SVR

        svr = SVR(C=self.C, gamma=self.gamma, epsilon=self.epsilon)
        return TransformedTargetRegressor(make_pipeline(scaler(), svr), transformer=MinMaxScaler())


def scaler() -> Any:
    """Return a transformer from an array or a frame to complete numbers in [0, 1]."""
    from sklearn.compose import ColumnTransformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), MinMaxScaler())
    return ColumnTransformer([("nominal", indicators, _nominal_columns)], remainder=numbers)


def _nominal_columns(X: Any) -> list[int]:
    kinds = pd.DataFrame(X).infer_objects().dtypes
    return [at for at, kind in enumerate(kinds) if not pd.api.types.is_numeric_dtype(kind)]


def nearest_problem(features: Floats, query: Floats) -> tuple[int, float]:
    """Return the meta-example at the least range-scaled L1 distance, and that per feature."""
    positions, distances = Retriever(features, "range").nearest(query, 1)
    return int(positions[0]), float(distances[0])


def recommend_svr(cases: CaseBase, meta: FilePath | None = None) -> SVRAdvice:
    """Return ``C``, ``gamma`` and ``epsilon`` for a regression case base.

    They assume attributes and a target scaled to [0, 1]; the advice's ``estimator()`` does that.
    ``meta`` is a file from ``scripts/run_regression.py``, in place of the shipped one.
    """
    check_usable(cases)
    if cases.task != REGRESSION:
        raise InputError("An SVR needs numeric targets. Make the CaseBase with task='regression'.")
    base = shipped("svr") if meta is None else MetaCaseBase.load(meta)
    base = base.where(lambda case: BEST in case.outcomes)
    if not len(base):
        raise InputError(f"{meta} holds no SVR parameters. Make it with scripts/run_regression.py.")
    measures = list(DEFAULTS[REGRESSION])
    measured = features_of(sample_of(cases, 0), 3, 0)
    query = np.array([measured[name] for name in measures])
    at, distance = nearest_problem(base.features[measures].to_numpy(), query)
    best = base.cases[at].outcomes[BEST]
    return SVRAdvice(best["C"], best["gamma"], best["epsilon"], base.cases[at].dataset, distance)
