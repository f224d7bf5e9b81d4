"""Editors as scikit-learn estimators and imbalanced-learn samplers."""

import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import Pipeline
from scipy.spatial.distance import cdist
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import metacbr
from cbr.reasoners.classifier import KNN, KNNRegressor
from tests.conftest import BRIEF_EDITORS

ESTIMATORS = [metacbr.get_editor(name) for name in (*BRIEF_EDITORS, "enn+crr", "any(enn,tomek)")]
ESTIMATORS += [metacbr.AutoEditor(editors=["enn", "cnn"], tries=0), metacbr.KNNClassifier()]
ESTIMATORS += [KNNRegressor()]


def expected_failures(estimator):
    if isinstance(estimator, KNN):
        return {
            "check_supervised_y_2d": "a single column of labels is taken without a warning",
            "check_n_features_in_after_fitting": "the error has our wording, not scikit-learn's",
            "check_dtype_object": "a stray object among numbers is an InputError, not a TypeError",
        }
    return {}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("editor", "grid"),
    [
        (metacbr.get_editor("icf"), {"edit__k": [1, 5]}),
        (metacbr.Sequence(["enn", "crr"]), {"edit__k": [1, 5]}),
        (metacbr.AutoEditor(editors=["icf", "rc"]), {"edit__keep": [9, "30%"]}),
    ],
)
def test_grid_search_over_a_pipeline(editor, grid):
    pipeline = Pipeline([("edit", editor), ("classify", metacbr.KNNClassifier())])
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(
        *load_wine(return_X_y=True)
    )
    assert search.best_score_ > 0.8
    assert len(search.best_estimator_["classify"].cases_) < 178


def test_a_frame_comes_back_with_its_index_and_order():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X.assign(kind=pd.Categorical(y % 2)).set_axis([f"w{at}" for at in range(178, 0, -1)])
    editor = metacbr.get_editor("cnn")
    kept, labels = editor.fit_resample(X, y.set_axis(X.index))
    pd.testing.assert_frame_equal(kept, X.iloc[editor.sample_indices_])
    assert labels.index.equals(kept.index)
    assert np.all(np.diff(editor.sample_indices_) > 0)


def test_auto_editor_keeps_what_maintain_keeps():
    X, y = load_wine(return_X_y=True)
    auto, result = metacbr.AutoEditor().fit(X, y), metacbr.maintain(metacbr.CaseBase(X, y))
    assert (auto.editor_, auto.sample_indices_.tolist()) == (result.editor, result.kept.tolist())


def test_similarity_votes_favour_the_nearer_neighbour():
    X, y = [[0.0], [9], [10]], ["near", "far", "far"]
    votes = ("majority", "similarity")
    answers = [metacbr.KNNClassifier(vote=vote).fit(X, y).predict([[1]])[0] for vote in votes]
    assert answers == ["far", "near"]


def test_a_precomputed_matrix_in_cross_validation():
    X, y = load_wine(return_X_y=True)

    def scores(cases, metric):
        steps = [metacbr.get_editor("cnn", metric=metric), metacbr.KNNClassifier(metric=metric)]
        pipeline = Pipeline(list(zip("ec", steps, strict=True)))
        return cross_val_score(pipeline, cases, y, cv=3, error_score="raise").tolist()

    assert scores(cdist(X, X, "cosine"), "precomputed") == scores(X, "cosine")


def test_an_editor_samples_for_balanced_bagging():
    X, y = load_wine(return_X_y=True)
    bagging = BalancedBaggingClassifier(sampler=metacbr.get_editor("enn"), random_state=0)
    assert bagging.fit(X, y).score(X, y) > 0.9


def test_a_sampler_takes_a_numeric_target():
    X, y = load_diabetes(return_X_y=True)
    kept = metacbr.get_editor("enn").fit(metacbr.CaseBase(X, y, task="regression")).sample_indices_
    assert metacbr.get_editor("enn").fit_resample(X, y)[1].tolist() == y[kept].tolist()
