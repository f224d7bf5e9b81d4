"""Classical meta-features of a regression problem, after Soares et al. (2004, 2006).

The baseline of the regression studies. Their papers were not at hand, so these are the usual
statistics of that line of work, and the kernel statistics of the later one.
"""

import numpy as np
from scipy.spatial.distance import pdist

from cbr.cases.casebase import CaseBase
from cbr.similarity.scaling import (
    centred,
)


def classical_features(cases: CaseBase) -> dict[str, float]:
    """Return sizes, outliers, correlations, the linear fit and statistics of the RBF kernel."""
    X, y = centred(cases.table.indicators()), cases.targets
    X = X[:, X.std(axis=0) > 0]
    size, width = X.shape
    correlations = np.abs(np.corrcoef(np.column_stack([X, y]).T))
    among = correlations[:-1, :-1][np.triu_indices(width, 1)]
    residuals = y - y.mean() - X @ np.linalg.lstsq(X, y - y.mean(), rcond=None)[0]
    kernel = np.exp(-pdist(X, "sqeuclidean") / width)
    alike = pdist(((y - y.mean()) / y.std())[:, None], lambda a, b: a[0] * b[0])
    return {
        "log_cases": float(np.log(size)),
        "log_attributes": float(np.log(len(cases.table.names))),
        "cases_per_attribute": size / len(cases.table.names),
        "nominal_share": float(cases.table.nominal.mean()),
        "attributes_with_outliers": float(_has_outliers(X).mean()),
        "target_has_outliers": float(_has_outliers(y[:, None])[0]),
        "target_variation": float(y.std() / (abs(y.mean()) + y.std())),
        "r_squared": float(1 - residuals.var() / y.var()),
        "correlation_among_attributes": float(among.mean()) if width > 1 else 0.0,
        "correlation_to_target": float(correlations[-1, :-1].mean()),
        "kernel_mean": float(kernel.mean()),
        "kernel_variance": float(kernel.var()),
        "kernel_target_alignment": float(
            kernel @ alike / np.sqrt((kernel @ kernel) * (alike @ alike))
        ),
    }


def _has_outliers(X: np.ndarray) -> np.ndarray:
    """Say where cutting the outer tenth takes over 30% off the variance."""
    low, high = np.quantile(X, [0.05, 0.95], axis=0)
    return np.clip(X, low, high).var(axis=0) < 0.7 * X.var(axis=0)
