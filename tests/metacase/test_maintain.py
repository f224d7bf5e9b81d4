"""The cycle: objectives, guards, evidence and order."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_friedman1

import metacbr
from maintenance.specs import parse
from metacase.candidates import Candidate, as_index
from metacase.objectives.goals import Aggressive
from metacase.retrieve.advice import Advice
from metacase.revise import scheme
from metacase.revise.posterior import expected_accuracy
from tests import plain
from tests.conftest import table

FRAME = table(200).set_index("id")
CASES = metacbr.CaseBase(FRAME.iloc[:, :-1], FRAME["label"])


@pytest.fixture(params=["cross-validated", "held back"])
def either_scheme(request, monkeypatch):
    if request.param == "held back":
        monkeypatch.setattr(scheme, "MOST_TO_CROSS_VALIDATE", 0)


def said(result, words):
    return any(words in warning for warning in result.warnings)


def test_the_best_trial_is_applied(either_scheme):
    result = metacbr.maintain(CASES, ["renn", "crr", "icf", "cbe"], aggressive=True)
    assert list(result.trials["editor"]) == list(result.recommendation.ranking["editor"][:3])
    assert result.editor == result.trials["editor"][result.trials["score"].idxmax()] == "icf"
    assert sorted([*result.kept, *result.deleted]) == list(range(200))
    low, high = result.evidence.after_interval
    assert low < result.accuracy_after < high


def test_no_tries_trusts_retrieval():
    result = metacbr.maintain(CASES, tries=0, aggressive=True)
    assert result.editor == metacbr.recommend(CASES, aggressive=True).best
    assert result.trials.empty


def test_the_talks_selector_names_its_voters():
    advice = metacbr.recommend(CASES, selector="talk")
    assert set(advice.ranking["editor"]) == {"renn", "crr", "icf", "cbe"}
    assert advice.best == advice.similar["best"].value_counts(sort=False).idxmax()
    assert metacbr.maintain(CASES, selector="talk").editor == advice.best


@pytest.mark.parametrize("kind", ["continuous", "duplicates", "missing"])
@pytest.mark.parametrize("editor", [None, "cnn"])
def test_order_spelling_and_column_order_change_nothing(kind, editor):
    X, y = plain.awkward(kind, 90)
    order = np.argsort(y, kind="stable")[::-1]
    other = metacbr.CaseBase(
        X.iloc[order, :: -1 if kind == "continuous" else 1], np.array(list("zam"))[y[order]]
    )
    first, second = (
        metacbr.maintain(metacbr.CaseBase(X, y), editor),
        metacbr.maintain(other, editor),
    )
    assert sorted(other.ids[second.kept]) == list(first.kept)
    assert first.accuracy_after == pytest.approx(second.accuracy_after)


@pytest.mark.parametrize("editor", [None, "icf", "enn", "random", "enn+compact"])
@pytest.mark.parametrize(("keep", "size"), [(9, 9), ("40%", 80), (195, 195), (999, 200)])
def test_keep_is_exact(editor, keep, size):
    assert len(metacbr.maintain(CASES, editor, keep=keep, tries=1).kept) == size


def test_guards_outrank_keep_and_say_so():
    pinned = ["c3", "c4", "c5", "c6", "c7"]
    result = metacbr.maintain(CASES, keep=2, pin=pinned, k=5)
    assert set(pinned) <= set(CASES.ids[result.kept])
    assert FRAME["label"].iloc[result.kept].value_counts().min() >= 3
    assert said(result, "outranked --keep")
    assert "pinned" in set(result.guarded["guard"])


def test_a_budget_is_met_on_fresh_cases():
    X, y = make_blobs(3000, centers=4, cluster_std=2, random_state=1)
    result = metacbr.maintain(metacbr.CaseBase(X[:600], y[:600]), max_loss=1)
    before, after = (
        100 * metacbr.KNNClassifier().fit(X[rows], y[rows]).score(X[600:], y[600:])
        for rows in (np.arange(600), result.kept)
    )
    assert len(result.kept) < 150
    assert before - after <= 1


@pytest.mark.parametrize(("size", "editors"), [(200, "random(keep=4)"), (12, None)])
def test_if_no_edit_qualifies_everything_stays(size, editors):
    result = metacbr.maintain(CASES.take(np.arange(size)), editors, max_loss=1)
    assert (result.editor, len(result.kept)) == ("none", size)
    assert result.accuracy_after == result.accuracy_before
    assert said(result, "every case was kept")


def test_a_lone_lucky_trial_is_discounted():
    sizes = as_index(Candidate(editor=parse(f"compact(keep={at}%)")) for at in (1, 2, 3))
    trials = pd.DataFrame({"loss": [4, 0.5, 4], "accuracy": [86, 89.5, 86], "error": 1.5}, sizes)
    # In the past, the losses of all the sizes rose and fell together.
    advice = Advice(
        predicted=pd.DataFrame({"loss": [3, 2, 1.5], "spread": 5.0, "observed": True}, sizes),
        residuals=pd.DataFrame([[1.0] * 3, [-1.0] * 3], columns=sizes),
        weights=np.array([0.5, 0.5]),
    )
    assert expected_accuracy(trials, 1.5**2 * np.eye(3), advice).iloc[1] < 88.5


def test_only_a_clear_lead_displaces_the_usual_winner():
    trials = pd.DataFrame({"deleted": 90, "accuracy": [80, 81, 84], "error": 2}, list("abc"))
    assert Aggressive().order(trials, "a") == ["c", "a", "b"]


@pytest.mark.slow
def test_random_labels_get_chance_accuracy(either_scheme):
    results = []
    for seed in range(6):
        X, y = np.random.default_rng(seed).random((200, 5)), np.arange(200) % 2
        results.append(metacbr.maintain(metacbr.CaseBase(X, y), keep=20).accuracy_after)
    assert np.mean(results) == pytest.approx(50, abs=7)


@pytest.mark.slow
def test_a_choice_that_is_only_luck_does_not_show_in_the_evidence(either_scheme):
    """With random labels, the best of many random subsets does well only on its own trials."""

    class Subset(metacbr.Editor):
        def __init__(self, which=0):
            self.which = which

        def select(self, cases):
            return (np.random.default_rng(self.which).random(120) < 0.15)[cases.rows]

    optimistic, evidence, tested = [], [], 0
    for seed in range(8):
        X, y = np.random.default_rng(seed).random((120, 4)), np.arange(120) % 2
        result = metacbr.maintain(
            metacbr.CaseBase(X, y), [Subset(n) for n in range(25)], aggressive=True
        )
        optimistic.append(result.trials["accuracy"][result.trials["chosen"]].item())
        evidence.append(result.accuracy_after)
        tested += result.evidence.cases

    def beyond_chance(cases):
        return 50 + 2.5 * 50 / np.sqrt(cases)

    assert np.mean(evidence) < beyond_chance(tested)
    assert np.mean(optimistic) > beyond_chance(8 * 96)  # The trials have four fifths or more.


def test_skewed_classes_get_a_warning_and_balanced_helps():
    frame = table(600, weights=[0.93], class_sep=0.8, flip_y=0)
    cases = metacbr.CaseBase(frame.iloc[:, 1:-1], frame["label"])
    usual, balanced = (
        metacbr.maintain(cases, e, balanced=b) for e, b in (("rc", False), (None, True))
    )
    assert "the recall of 'bad'" in list(usual.evidence.worse["figure"])
    assert balanced.evidence.classes["recall_after"][1] > usual.evidence.classes["recall_after"][1]
    assert balanced.accuracy_after == pytest.approx(
        balanced.evidence.classes["recall_after"].mean()
    )


def test_advice_doubts_itself_off_its_own_ground():
    assert not metacbr.recommend(CASES).warnings
    other = metacbr.CaseBase(FRAME.iloc[:, :-1], FRAME["label"], "gower")
    assert said(metacbr.recommend(other), "metric = gower")
    assert said(metacbr.recommend(CASES, k=7), "k = 7")
    wide = np.random.default_rng(0).random((40, 20_000))
    assert said(metacbr.recommend(metacbr.CaseBase(wide, np.arange(40) % 2)), "unlike everything")


def test_a_time_limit_shrinks_the_trials(monkeypatch):
    monkeypatch.setattr(
        scheme, "expected_seconds", lambda editor, cases, rows=None: (rows or len(cases)) / 1000
    )
    frame = table(1000)
    cases = metacbr.CaseBase(frame.iloc[:, 1:-1], frame["label"])
    ample, tight, none = (metacbr.maintain(cases, ["icf", "cnn"], time_limit=n) for n in (99, 6, 3))
    assert (ample.evidence.cases, tight.evidence.cases) == (1000, 200)
    assert said(tight, "tried on 355 cases")
    assert said(none, "no room for trials")
    assert none.trials.empty


def test_regression_reports_error_and_r_squared(either_scheme):
    X, y = make_friedman1(400, 5, noise=1, random_state=0)
    evidence = metacbr.maintain(metacbr.CaseBase(X, y, task="regression"), keep="25%").evidence
    assert evidence.after == pytest.approx(100 - 100 * evidence.error_after**2 / y.var(), abs=6)
    assert evidence.after > 60


@pytest.mark.parametrize("function", [metacbr.maintain, metacbr.recommend, metacbr.audit])
@pytest.mark.parametrize(
    ("task", "words"), [("classification", "one class"), ("regression", "constant")]
)
def test_nothing_to_tell_apart_is_refused(function, task, words):
    with pytest.raises(metacbr.InputError, match=words):
        function(metacbr.CaseBase(np.eye(9), np.ones(9), task=task))


@pytest.mark.parametrize(
    "options",
    [
        {"keep": 0},
        {"keep": 0.1},
        {"max_loss": -1},
        {"keep": 5, "max_loss": 1},
        {"aggressive": True, "max_loss": 1},
        {"k": 0},
        {"editors": []},
        {"pin": ["nobody"]},
        {"time_limit": 0},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(metacbr.InputError):
        metacbr.maintain(CASES, **options)


@pytest.mark.parametrize("size", [2, 3, 4, 6])
@pytest.mark.parametrize("options", [{}, {"max_loss": 1}, {"keep": 1}, {"plan": True}], ids=str)
def test_tiny_case_bases(size, options):
    result = metacbr.maintain(
        metacbr.CaseBase(np.arange(size)[:, None], np.arange(size) % 2), **options
    )
    assert len(result.kept) >= min(size, 4)
    assert said(result, "too few to tell")
