"""Choosing the similarity, k, editor and size together."""

import numpy as np
import pandas as pd
import pytest

import metacbr
from cbr.similarity.learned import Similarity
from metacase.base.metacases import MetaCaseBase
from metacase.retrieve.wrapper import NeighbourMean
from tests.conftest import table

X = pd.DataFrame(np.random.default_rng(0).random((2200, 14))).add_prefix("x")
NUMBERS = np.sin(6 * X["x0"]) + 2 * X["x1"]  # The other twelve are noise.
Y = (NUMBERS > 1).to_numpy()
CASES = metacbr.CaseBase(X[:200], Y[:200])


@pytest.fixture(scope="module")
def tuned():
    return metacbr.maintain(CASES, tune=True)


def test_few_cases_become_more_accurate_than_all_were(tuned):
    truth = 100 * tuned.reasoner.score(X[200:], Y[200:])
    own = 100 * metacbr.KNNClassifier().fit(CASES).score(X[200:], Y[200:])
    assert len(tuned.kept) < 20
    assert truth > own + 8
    assert tuned.accuracy_after == pytest.approx(truth, abs=6)
    assert tuned.accuracy_before == pytest.approx(own, abs=6)


def test_the_weights_are_shown_and_idle_attributes_play_no_part(tuned):
    assert set(tuned.weights.index[:2]) == {"x0", "x1"}
    idle = list(tuned.weights.index[tuned.weights == 0])
    emptied = X[200:].assign(**dict.fromkeys(idle, np.nan))
    assert idle
    assert np.array_equal(tuned.reasoner.predict(emptied), tuned.reasoner.predict(X[200:]))
    assert f"{len(idle)} of 14 attributes can go" in str(tuned)
    assert "--save" in str(tuned)
    assert "weights" in metacbr.report(tuned).figures


def test_an_ordinary_run_says_when_tuning_would_pay():
    assert "--tune" in metacbr.maintain(CASES, tries=0).to_dict()["hint"]
    easy = metacbr.CaseBase(X[["x1"]][:200], X["x1"][:200] > 0.5)
    assert metacbr.maintain(easy, tries=0).to_dict()["hint"] is None


def test_no_editor_only_tunes():
    result = metacbr.maintain(CASES, "none", tune=True)
    assert len(result.kept) == 200
    assert result.accuracy_after > result.accuracy_before + 8


def test_regression():
    cases = metacbr.CaseBase(X[:200], NUMBERS[:200], task="regression")
    result = metacbr.maintain(cases, tune=True, keep=40, tries=2)
    assert len(result.kept) == 40
    assert result.reasoner.score(X[200:], NUMBERS[200:]) > 0.8 > result.accuracy_before / 100


@pytest.mark.parametrize("options", [{"editors": "icf"}, {"max_loss": 1}, {"plan": True}], ids=str)
def test_it_goes_with_other_ways_to_choose(options):
    test = metacbr.CaseBase(X[200:], Y[200:])
    result = metacbr.maintain(CASES, tune=True, test=test, **options)
    assert len(result.kept) < 100
    assert result.accuracy_after > result.accuracy_before


def test_a_projection_finds_the_signal_in_wide_vectors():
    random, labels = np.random.default_rng(0), np.arange(1500) % 5
    vectors = random.normal(size=(1500, 80)) * np.where(np.arange(80) < 5, 0.3, 1)
    vectors[np.arange(1500), labels] += 1.2
    cases, test = (
        metacbr.CaseBase(vectors[at], labels[at], "cosine")
        for at in np.split(np.arange(1500), [600])
    )
    result = metacbr.maintain(cases, tune=True, keep="5%", test=test)
    assert result.accuracy_after > result.accuracy_before + 20


def test_a_users_function_is_left_alone_while_k_is_tuned():
    noisy = Y[:120] ^ (np.arange(120) % 5 == 0)
    cases = metacbr.CaseBase(list(NUMBERS[:120]), noisy, metric=lambda a, b: abs(a - b))
    result = metacbr.maintain(cases, "none", tune=True, aggressive=True)
    assert result.to_dict()["reasoner"]["similarity"] == "your own function"
    assert result.reasoner.k > 3


def test_each_similarity_is_fitted_without_the_cases_that_judge_it(monkeypatch):
    seen, fit = [], Similarity.fit

    def spy(self, cases, seed):
        seen.append(len(cases))
        return fit(self, cases, seed)

    monkeypatch.setattr(Similarity, "fit", spy)
    labels = np.arange(100) % 2
    result = metacbr.maintain(
        metacbr.CaseBase(np.random.default_rng(1).random((100, 300)), labels), "none", tune=True
    )
    assert (sorted(set(seen)), seen.count(100) <= 1) in [([60, 80, 100], True), ([60, 80], True)]
    assert result.accuracy_after < 65


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_registered_learner_is_tried_and_a_broken_one_passed_over(as_matrix):
    metacbr.register_similarity(
        "told", lambda cases: np.eye(14)[:, :3] if as_matrix else [1] * 3 + [0] * 11
    )

    @metacbr.register_similarity("broken")
    def broken(cases):
        raise RuntimeError("no luck")

    parity = np.sum(X.iloc[:, :3] > 0.5, axis=1) % 2  # No attribute says anything alone.
    result = metacbr.maintain(metacbr.CaseBase(X[:150], parity[:150]), "none", tune=True, tries=1)
    assert "learned by told" in result.to_dict()["reasoner"]["similarity"]
    assert any("'broken' failed: RuntimeError: no luck" in each for each in result.warnings)


def test_tuned_outcomes_are_retained_and_learned(tmp_path):
    table(60).to_csv(tmp_path / "set.csv", index=False)
    path = tmp_path / "meta.json"
    metacbr.learn(tmp_path / "set.csv", path, "enn", splits=1, tune=True)
    result = metacbr.maintain(CASES, tune=True, tries=1, meta=path, retain=path)
    assert list(result.recommendation.similar["dataset"]) == ["set"]
    assert result.candidate in MetaCaseBase.load(path).cases[0].results


def test_the_wrapper_picks_the_feature_that_tells_which_choice_wins():
    features = pd.DataFrame(np.random.default_rng(0).random((120, 6)), columns=list("abcdef"))
    outcomes = np.column_stack([features["d"], 1 - features["d"]]) + 9 * features[["a"]].to_numpy()
    selector = NeighbourMean(features, outcomes, np.arange(120))
    assert selector.features == ["d"]
    assert selector.predict(np.array([0.5, 0.5, 0.5, 0.9, 0.5, 0.5])).argmax() == 0
