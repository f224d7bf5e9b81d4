"""The figure that is reported is the one that the user gets."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import metacbr
from metacase.revise import scheme

X, Y = make_classification(
    4400, 6, n_informative=4, n_classes=4, n_clusters_per_class=1, random_state=3
)
CASES, TEST = metacbr.CaseBase(X[:400], Y[:400]), metacbr.CaseBase(X[400:], Y[400:])


def in_scikit_learn(rows, k=3, scaler=MinMaxScaler):
    model = make_pipeline(scaler(), KNeighborsClassifier(k)).fit(X[rows], Y[rows])
    return 100 * model.score(X[400:], Y[400:])


@pytest.fixture(scope="module")
def result():
    return metacbr.maintain(CASES, aggressive=True)


def test_the_kept_rows_work_in_scikit_learn(result):
    assert len(result.kept) < 40
    assert in_scikit_learn(result.kept) > in_scikit_learn(np.arange(400)) - 3
    low, high = result.evidence.after_interval
    assert low < in_scikit_learn(result.kept) < high


def test_the_evidence_is_about_sets_of_the_size_delivered(result):
    assert result.evidence.kept == len(result.kept)


def test_the_reasoner_is_a_classifier_of_the_kept_rows_alone(result):
    answers = metacbr.KNNClassifier().fit(X[result.kept], Y[result.kept]).predict(X[400:])
    assert np.array_equal(result.reasoner.predict(X[400:]), answers)
    assert np.array_equal(metacbr.KNNClassifier().fit(result.kept_cases).predict(TEST), answers)
    assert np.array_equal(result.kept_cases.records, X[result.kept])
    assert list(result.kept_cases.ids) == list(result.kept)


def test_a_result_prints_and_exports(result):
    assert "any k-NN that has only the kept cases, with k = 3" in " ".join(str(result).split())
    assert json.loads(result.to_json())["kept"] == result.kept.tolist()


def test_each_condition_is_what_scikit_learn_scores_under_it():
    result = metacbr.maintain(CASES, keep=40, test=TEST, vote="distance")
    table = result.evidence.conditions.set_index("scaling")
    for scaling, scaler in (
        ("from the kept cases", MinMaxScaler()),
        ("standardised", StandardScaler()),
        ("none", None),
    ):
        for k in (1, 3, 15):
            model = make_pipeline(scaler, KNeighborsClassifier(k, weights="distance"))
            model.fit(X[result.kept], Y[result.kept])
            assert table[f"k={k}"][scaling] == pytest.approx(100 * model.score(X[400:], Y[400:]))


@pytest.mark.parametrize("large", [False, True])
def test_test_cases_give_the_evidence_and_play_no_part_in_the_choice(large, monkeypatch):
    monkeypatch.setattr(scheme, "MOST_TO_CROSS_VALIDATE", 0 if large else 3000)
    wrong = metacbr.CaseBase(X[400:], np.roll(Y[400:], 1))
    first, second = (metacbr.maintain(CASES, reasoner="saved", test=each) for each in (TEST, wrong))
    assert first.kept.tolist() == second.kept.tolist()
    assert first.accuracy_after == pytest.approx(100 * first.reasoner.score(TEST))
    assert (first.evidence.cases, round(second.accuracy_after, -1)) in [(4000, 20), (4000, 30)]


def test_an_estimator_is_fitted_on_the_kept_rows_for_the_evidence():
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(7))
    result = metacbr.maintain(CASES, reasoner=model, test=TEST)
    assert result.accuracy_after == pytest.approx(in_scikit_learn(result.kept, 7, StandardScaler))
    assert result.accuracy_after == pytest.approx(100 * result.reasoner.score(X[400:], Y[400:]))
    assert result.to_dict()["reasoner"]["k"] == 7
    assert not hasattr(model[-1], "classes_")


def test_any_regressor_will_do():
    points, numbers = make_friedman1(200, 5, random_state=0)
    cases = metacbr.CaseBase(pd.DataFrame(points), numbers, task="regression")
    result = metacbr.maintain(cases, keep=50, reasoner=LinearRegression())
    expected = LinearRegression().fit(points[result.kept], numbers[result.kept])
    np.testing.assert_allclose(result.reasoner.coef_, expected.coef_)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"reasoner": "mine"}, "no reasoner 'mine'"),
        ({"reasoner": 3}, "scikit-learn estimator"),
        ({"reasoner": LinearRegression()}, "reasoner is not"),
        ({"reasoner": KNeighborsClassifier(999)}, "reasoner failed"),
        ({"reasoner": "plain", "tune": True}, "saved"),
        ({"vote": "loudest"}, "no vote"),
        ({"test": (X, Y)}, "must be a CaseBase"),
        ({"test": metacbr.CaseBase(X, Y.astype(str))}, "Spell them alike"),
        ({"class_weight": {9: 2}}, "no class 9"),
        ({"class_weight": {1: -2}}, "above 0"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_options(options, words):
    with pytest.raises(metacbr.InputError, match=words):
        metacbr.maintain(CASES, **options)


def test_a_k_past_the_limit_is_refused_at_once():
    cases = metacbr.CaseBase(np.arange(20_001.0)[:, None], np.arange(20_001) % 2)
    with pytest.raises(metacbr.InputError, match="smaller k"):
        metacbr.maintain(cases, k=10_001)
