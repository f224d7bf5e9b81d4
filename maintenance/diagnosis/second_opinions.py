"""What three classifiers make of each case, none of them having seen its label.

Each learns from a bounded sample, so their cost grows no faster than the number of cases. The
cases should be shuffled: the samples, the folds and the landmarks are taken in order.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from cbr.arrays import Floats, Ints, Singles
from cbr.cases.casebase import CaseBase
from cbr.evaluation.ordering import stratified_folds
from cbr.similarity.scaling import standardised

KERNEL, LOGISTIC, FOREST = "kernel", "logistic", "forest"

# Past these sizes there are no second opinions.
MOST_CASES, MOST_CLASSES, MOST_CELLS = 200_000, 500, 10_000_000
_MOST_TO_LEARN = 20_000

_LANDMARKS = 1000
_RIDGES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)
_NEGLIGIBLE = 1e-6  # An eigenvalue, as a share of the largest.

_FOLDS = 5
_C_FOR_ATTRIBUTES, _C_FOR_VECTORS = 0.3, 10  # scikit-learn's inverse penalty.
_MOST_STEPS = 60
_LOGISTIC_WORK = 500_000_000  # Cases times columns times classes.

_TREES, _LEAST_IN_LEAF = 100, 2
_FOREST_WORK = 50_000  # Cases times the columns tried at a split.
_FOREST_CELLS = 500_000  # Cases times classes, which is about what a tree stores.

_MOST_CATEGORIES = 32
_MOST_INDICATOR_CELLS = 50_000_000


def second_opinions(cases: CaseBase, seed: int) -> dict[str, Floats]:
    """Return, for each classifier that suits these cases, its probabilities by case and class.

    The user's own similarity says all that matters, so the attributes are then left unread.
    Vectors under the cosine get no forest, since no one coordinate means much.
    """
    size, classes = len(cases), len(cases.classes)
    if size > MOST_CASES or classes > MOST_CLASSES or size * classes > MOST_CELLS:
        return {}
    opinions = {KERNEL: kernel_ridge(cases)}
    if cases.metric == "cosine":
        opinions[LOGISTIC] = logistic(cases, _directions(cases), _C_FOR_VECTORS)
    elif cases.measures_values:
        columns = _standardised(cases)
        opinions[LOGISTIC] = logistic(cases, columns, _C_FOR_ATTRIBUTES)
        opinions[FOREST] = forest(cases, columns, seed)
    return opinions


def kernel_ridge(cases: CaseBase) -> Floats:
    """Regress the class indicators on closeness to some landmarks, leaving one case out.

    The kernel is exp(-distance / mean distance), in Nystrom's approximation. The ridge is the one
    with the least leave-one-out error, which the leverages give without refitting. O(n L^2) for
    L landmarks.
    """
    learned, others = _sample(cases, np.arange(len(cases)), _MOST_TO_LEARN)
    landmarks = learned[:_LANDMARKS]
    among_landmarks = cases.distances(landmarks, landmarks)
    width = among_landmarks.mean() or 1.0

    def closeness(queries: Ints) -> Floats:
        return np.exp(-cases.distances(queries, landmarks) / width)

    # The user's distances may be asymmetric, or give a kernel with negative eigenvalues.
    kernel = np.exp(-(among_landmarks + among_landmarks.T) / (2 * width))
    strengths, axes = np.linalg.eigh(kernel)
    kept = strengths > _NEGLIGIBLE * strengths[-1]
    whitening = axes[:, kept] / np.sqrt(strengths[kept])

    features = closeness(learned) @ whitening
    centre = features.mean(axis=0)
    features -= centre
    variances, rotation = np.linalg.eigh(features.T @ features)
    features = features @ rotation
    indicators = np.eye(len(cases.classes))[cases.codes[learned]]
    shares = indicators.mean(axis=0)
    moments, squares = features.T @ (indicators - shares), features**2

    def left_out_errors(ridge: float) -> Floats:
        shrinkage = 1 / (variances + ridge)
        leverages = squares @ shrinkage + 1 / len(learned)
        fitted = shares + features @ (shrinkage[:, None] * moments)
        return (indicators - fitted) / (1 - leverages[:, None])

    ridge = min(_RIDGES, key=lambda each: np.linalg.norm(left_out_errors(each)))
    predicted = np.empty((len(cases), len(shares)))
    predicted[learned] = indicators - left_out_errors(ridge)
    slopes = rotation @ (moments / (variances + ridge)[:, None])
    for start in range(0, len(others), _MOST_TO_LEARN):
        block = others[start : start + _MOST_TO_LEARN]
        predicted[block] = closeness(block) @ (whitening @ slopes) + shares - centre @ slopes
    return predicted.clip(0, 1)


def logistic(cases: CaseBase, columns: Singles, inverse_penalty: float) -> Floats:
    """Return the probabilities of a logistic regression, out of fold."""
    classes = len(cases.classes)
    most = min(_MOST_TO_LEARN, _LOGISTIC_WORK // (columns.shape[1] * classes))
    folds = stratified_folds(cases, _FOLDS)
    predicted = np.zeros((len(cases), classes))
    for fold in np.unique(folds):
        held_out = np.flatnonzero(folds == fold)
        learned, _ = _sample(cases, np.flatnonzero(folds != fold), most)
        seen = np.unique(cases.codes[learned])
        if len(seen) == 1:
            predicted[held_out, seen[0]] = 1
            continue
        model = LogisticRegression(C=inverse_penalty, max_iter=_MOST_STEPS)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            _allow_small_classes()
            model.fit(columns[learned], cases.codes[learned])
        predicted[np.ix_(held_out, seen)] = model.predict_proba(columns[held_out])
    return predicted


def forest(cases: CaseBase, columns: Singles, seed: int) -> Floats:
    """Return the probabilities of a random forest, from the trees that did not draw the case."""
    most = min(
        _MOST_TO_LEARN,
        int(_FOREST_WORK / np.sqrt(columns.shape[1])),
        _FOREST_CELLS // len(cases.classes),
    )
    learned, others = _sample(cases, np.arange(len(cases)), most)
    model = RandomForestClassifier(
        _TREES, min_samples_leaf=_LEAST_IN_LEAF, oob_score=True, random_state=seed % 2**32
    )
    with warnings.catch_warnings():
        _allow_small_classes()
        model.fit(columns[learned], cases.codes[learned])
    predicted = np.empty((len(cases), len(cases.classes)))
    predicted[learned] = model.oob_decision_function_
    if len(others):
        predicted[others] = model.predict_proba(columns[others])
    return predicted


def _allow_small_classes() -> None:
    warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)


def _sample(cases: CaseBase, among: Ints, most: int) -> tuple[Ints, Ints]:
    """Return some cases to learn from, and the rest. Classes take turns, so none is left out."""
    turns = pd.Series(among).groupby(cases.codes[among]).cumcount().to_numpy()
    in_turn = among[np.argsort(turns, kind="stable")]
    most = max(most, len(cases.classes))
    return np.sort(in_turn[:most]), np.sort(in_turn[most:])


def _directions(cases: CaseBase) -> Singles:
    """Return the unit vectors, centred, and scaled alike to a total variance of 1."""
    vectors = cases.fitted_metric.encode(cases.values)
    vectors = vectors - vectors.mean(axis=0)
    spread = np.linalg.norm(vectors) / np.sqrt(len(vectors))
    return (vectors / (spread or 1)).astype(np.float32)


def _standardised(cases: CaseBase) -> Singles:
    """Return the attributes that have weight, with a mean of 0 and a deviation of 1.

    A nominal one gives an indicator for each of its commonest categories. A missing value is the
    mean.
    """
    used, nominal = cases.weights > 0, cases.table.nominal
    room = _MOST_INDICATOR_CELLS // (len(cases) * max(int(np.sum(used & nominal)), 1))
    parts = [standardised(cases.values[:, used & ~nominal])]
    for at in np.flatnonzero(used & nominal):
        # Coded afresh, since the table's codes follow the order of the user's rows.
        codes = pd.factorize(cases.values[:, at], use_na_sentinel=False)[0]
        by_frequency = np.argsort(-np.bincount(codes), kind="stable")
        commonest = by_frequency[: np.clip(room, 1, _MOST_CATEGORIES)]
        parts.append(standardised((codes[:, None] == commonest).astype(np.float64)))
    return np.hstack(parts, dtype=np.float32)
