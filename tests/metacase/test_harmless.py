"""A run with no options does no harm, and says what got worse."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_classification, make_friedman1
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import metacbr
from cbr.evaluation.harm import Figure, Harm
from metacase import cycle
from metacase.cycle import chooser_for
from metacase.objectives.harmless import Harmless, loss_bound
from metacase.options import Options
from metacase.revise.evidence import evaluate

# A small class that overlaps a large one, as customers who leave do those who stay.
X, Y = make_classification(7000, 8, weights=[0.87], class_sep=0.5, flip_y=0.12, random_state=5)
CASES = metacbr.CaseBase(X[:1000], Y[:1000])


@pytest.fixture(scope="module")
def default():
    return metacbr.maintain(CASES)


@pytest.fixture(scope="module")
def aggressive():
    return metacbr.maintain(CASES, aggressive=True, tries=0)


def in_use(kept):
    """Return the accuracy, the small class's recall and the AUC, in a user's own 3-NN."""
    model = make_pipeline(MinMaxScaler(), KNeighborsClassifier(3)).fit(X[kept], Y[kept])
    answers, scores = model.predict(X[1000:]), model.predict_proba(X[1000:])[:, 1]
    figures = np.mean(answers == Y[1000:]), recall_score(Y[1000:], answers)
    return 100 * np.array([*figures, roc_auc_score(Y[1000:], scores)])


def test_the_default_keeps_what_an_aggressive_run_loses(default, aggressive):
    whole, ours, theirs = map(in_use, (np.arange(1000), default.kept, aggressive.kept))
    assert len(default.kept) <= 250
    assert all(ours >= whole - [1, whole[1] / 4, 2.5])
    assert theirs[1] < 0.7 * whole[1]


@pytest.mark.parametrize("seed", range(4))
def test_a_set_that_goes_on_from_another_keeps_the_small_class(seed):
    """Past 3,000 cases, the delivered set is a step beyond the one that was checked."""
    cases = metacbr.CaseBase(X[:4000], Y[:4000])
    kept = metacbr.maintain(cases, "compact(fair=True,keep=2%)", random_state=seed).kept
    before, after = (
        metacbr.KNNClassifier().fit(X[rows], Y[rows]).predict(X[4000:]).mean()
        for rows in (np.arange(4000), kept)
    )
    assert 0.7 * before < after < 1.7 * before


def test_the_first_lines_say_whether_anything_got_worse(default, aggressive):
    def first_lines(result):
        return " ".join(str(result).partition("\n\n")[0].split())

    assert "Nothing got worse" in first_lines(metacbr.maintain(CASES, "faithful(keep=990)"))
    assert "Worse than before" not in first_lines(default)
    assert "Worse than before: the recall of '1' fell" in first_lines(aggressive)
    assert f"largest class scores {100 - 100 * Y[:1000].mean():.1f}%" in first_lines(default)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("reasoner", ["saved", KNeighborsClassifier(5)], ids=["ours", "theirs"])
def test_balanced_accuracy_and_auc_are_scikit_learns(classes, reasoner):
    X, y = make_blobs([150, 60, 90, 40][:classes], cluster_std=6, random_state=0)
    cases, test = metacbr.CaseBase(X[::2], y[::2]), metacbr.CaseBase(X[1::2], y[1::2])
    result = metacbr.maintain(cases, "cnn", test=test, reasoner=reasoner)
    scores = result.reasoner.predict_proba(X[1::2]).round(6)
    aucs = [roc_auc_score(y[1::2] == each, scores[:, each]) for each in range(classes)]
    balanced = balanced_accuracy_score(y[1::2], result.reasoner.predict(X[1::2]))
    assert result.evidence.auc_after == pytest.approx(100 * np.mean(aucs))
    assert result.evidence.balanced_after == pytest.approx(100 * balanced)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_an_unrelated_target_keeps_every_case(task):
    for seed in range(3):
        y = np.random.default_rng(seed).permutation(Y[:300] if task[0] == "c" else X[:300, 0])
        result = metacbr.maintain(metacbr.CaseBase(X[:300], y, task=task))
        assert len(result.kept) == 300
        assert any("wrong column" in warning for warning in result.warnings)


def test_numbers_keep_their_r_squared():
    X, y = make_friedman1(3000, 5, noise=2, random_state=0)
    kept = metacbr.maintain(metacbr.CaseBase(X[:800], y[:800], task="regression")).kept
    before, after = (
        make_pipeline(MinMaxScaler(), KNeighborsRegressor(3))
        .fit(X[rows], y[rows])
        .score(X[800:], y[800:])
        for rows in (np.arange(800), kept)
    )
    assert len(kept) <= 560
    assert before - after < 0.02


def test_queries_that_repeat_a_record_keep_their_answers():
    random = np.random.default_rng(0)
    records, labels = make_classification(250, 6, flip_y=0.4, random_state=0)
    stored, asked = random.integers(250, size=(2, 600))
    kept = metacbr.maintain(metacbr.CaseBase(records[stored], labels[stored])).kept
    before, after = (
        metacbr.KNNClassifier()
        .fit(records[rows], labels[rows])
        .score(records[asked], labels[asked])
        for rows in (stored, stored[kept])
    )
    assert before - after < 0.02


def test_thin_evidence_raises_the_bound():
    def bound(error, cases):
        return loss_bound(Harm([Figure("accuracy", 90, 89.5, 0.5, error)], []), cases)

    assert 0.5 == bound(0.3, 2000) < bound(2, 2000) < bound(2, 100) < bound(3, 100)


def test_every_limit_moves_with_max_loss():
    auc = Figure("AUC", 90, 84, 6, 0, per_point=2.5)
    recall = Figure("a recall", 40, 22, 18, 0, per_point=2, allowed=8)
    assert [len(Harm([auc], [recall]).beyond(points)) for points in (1, 3, 5)] == [2, 1, 0]


def test_of_named_editors_the_harmless_one_is_applied_or_else_the_least_harmful():
    harmful = ["compact(keep=1%)", "random(keep=4)"]
    assert metacbr.maintain(CASES, [*harmful, "faithful(keep=30%)"]).editor == "faithful(keep=30%)"
    result = metacbr.maintain(CASES, harmful)
    assert result.editor == result.trials["editor"][result.trials["loss_bound"].idxmin()]
    assert len(result.evidence.worse)


def test_a_size_and_a_sampler_prefer_the_harmless(default):
    assert in_use(metacbr.maintain(CASES, keep=60).kept)[1] > 0.75 * in_use(np.arange(1000))[1]
    assert list(metacbr.AutoEditor().fit(X[:1000], Y[:1000]).sample_indices_) == list(default.kept)


def test_tuning_keeps_a_k_that_was_given():
    cases = CASES.take(np.arange(200))
    assert metacbr.maintain(cases, tune=True, k=15, keep=60, tries=1).reasoner.k == 15


def test_none_only_tunes_however_it_is_given():
    cases = CASES.take(np.arange(150))
    given = ["none", ("none",), metacbr.get_editor("none")]
    results = [metacbr.maintain(cases, each, tune=True, tries=1) for each in given]
    assert len({(each.accuracy_after, len(each.trials)) for each in results}) == 1
    assert len(results[0].trials) > 1


def test_the_curve_runs_from_a_few_cases_to_all(default):
    curve = default.curve
    assert list(curve["kept"]) == [20, 35, 60, 100, 150, 220, 330, 500, 700, 850, 1000]
    assert curve["accuracy"].iloc[-1] == default.accuracy_before
    assert curve["auc"].iloc[-1] == default.evidence.auc_before
    chosen = default.trials[default.trials["chosen"]].iloc[0]
    assert curve.set_index("kept")["accuracy"][len(default.kept)] == chosen["accuracy"]


def test_ids_name_the_kept_and_the_deleted():
    ids, y = [f"c{at}" for at in range(90)], [None, *Y[1:90]]
    result = metacbr.maintain(metacbr.CaseBase(X[:90], y, ids=ids), "cnn")
    assert list(result.kept_ids) == [ids[at] for at in result.kept] == result.to_dict()["kept_ids"]
    assert list(result.deleted_ids) == [ids[at] for at in result.deleted]
    assert result.kept_ids[0] == "c0"


def test_a_sampler_compares_vectors_by_cosine():
    frame = pd.DataFrame({"embedding": list(X[:150])})
    expected = metacbr.maintain(metacbr.CaseBase(frame, Y[:150]), "cnn").kept
    assert list(metacbr.AutoEditor(editors="cnn").fit(frame, Y[:150]).sample_indices_) == list(
        expected
    )


def test_the_forecast_follows_the_case_base_and_says_why():
    easy = metacbr.recommend(metacbr.CaseBase(*make_blobs(1500, centers=3, random_state=1)))
    few = metacbr.recommend(CASES.take(np.arange(50)))
    expected, low, high = easy.deletable
    assert few.deletable.expected < 20 and expected > 80
    assert low <= expected <= high < 100
    assert easy.compared_by
    sized = easy.ranking.set_index("editor").loc["faithful at 15%"]
    mean = 2 * 85 * sized["accuracy"] / (85 + sized["accuracy"])
    assert (sized["deleted"], sized["score"]) == pytest.approx((85, mean * sized["chance"]))


def test_a_meta_case_base_with_no_sizes_gives_no_forecast_of_its_own(tmp_path):
    pd.DataFrame(X[:200]).add_prefix("x").assign(label=Y[:200]).to_csv(
        tmp_path / "a.csv", index=False
    )
    own = metacbr.learn(tmp_path / "a.csv", tmp_path / "meta.json", "enn", splits=1).base
    advice = metacbr.recommend(CASES, meta=own)
    assert list(advice.similar["dataset"]) == ["a"]
    assert advice.deletable == metacbr.recommend(CASES).deletable


@pytest.mark.parametrize(("others_need", "kept"), [(0.06, 35), (0.33, 220), (1, 700)])
def test_a_choice_far_smaller_than_its_repeats_is_taken_for_luck(monkeypatch, others_need, kept):
    def judged(self, table, results):
        least = 0.035 if len(results.held_out) == len(CASES) else others_need
        is_harmless = [(each.keep or 0) >= least for each in table.index]
        return table.assign(score=self.score(table).where(is_harmless))

    monkeypatch.setattr(Harmless, "judged", judged)
    monkeypatch.setattr(Harmless, "merit", lambda self, deleted, accuracy: deleted)
    chooser, _ = chooser_for(CASES, Options(editors="faithful", max_loss=1))
    assert chooser.deliver(chooser.confirmed(chooser.choose)).count == kept


@pytest.mark.parametrize(
    ("loss", "error", "retreats"), [(1.4, 0.7, True), (1.4, 1.5, False), (0.9, 0.2, False)]
)
def test_a_loss_past_the_limit_fails_the_check_if_it_is_precise(monkeypatch, loss, error, retreats):
    def evaluated(chooser, delivered, is_safer=False):
        evidence = evaluate(chooser, delivered, is_safer)
        interval = loss - 1.96 * error, loss + 1.96 * error
        return replace(evidence, loss=loss, loss_interval=interval, worse=evidence.worse[:0])

    monkeypatch.setattr(cycle, "evaluate", evaluated)
    cases = metacbr.CaseBase(*make_blobs(450, centers=2, random_state=1))
    attempt = cycle.attempt(chooser_for(cases, Options())[0])
    assert (attempt.rejected is not None) == retreats
    assert not retreats or attempt.delivered.count >= 3 * attempt.rejected.delivered.count
