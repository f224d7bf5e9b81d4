"""Evidence and budgets on records that are not independent, thin, skewed or wild."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs, make_classification, make_friedman1

import metacbr
from cbr.cases.split import Split
from cbr.evaluation import splitting
from cbr.evaluation.held_out import HeldOut
from cbr.evaluation.ordering import shuffled
from cbr.evaluation.scoring import ErrorCosts
from metacase.objectives import harmless
from metacase.revise import scheme


def said(result, words):
    return any(words in warning for warning in result.warnings)


def speakers(count, seed, noise=0.12):
    """Each speaker says each of four vowels in a way of their own, ten times."""
    random = np.random.default_rng(seed)
    voices = np.eye(4)[None] + random.normal(0, 0.7, (count, 4, 4))
    X = np.repeat(voices.reshape(-1, 4), 10, axis=0) + random.normal(0, noise, (40 * count, 4))
    return X, np.tile(np.repeat(np.arange(4), 10), count), np.repeat(np.arange(count), 40)


def drifting(size, seed=0):
    """The border turns half a circle from the first case to the last."""
    X, times = np.random.default_rng(seed).normal(size=(size, 2)), np.arange(size)
    angles = np.pi * times / size
    return X, X[:, 0] * np.cos(angles) + X[:, 1] * np.sin(angles) > 0, times


def test_groups_give_the_accuracy_on_new_speakers():
    X, y, who = speakers(12, 0)
    naive, grouped = (metacbr.maintain(metacbr.CaseBase(X, y, groups=each)) for each in (None, who))
    truth = 100 * grouped.reasoner.score(*speakers(100, 1)[:2])
    low, high = grouped.evidence.after_interval
    assert low < truth < high < naive.accuracy_after
    assert "each group on one side" in grouped.evidence.method


def test_a_column_of_speakers_is_named():
    X, y, who = speakers(12, 0, noise=0.35)
    frame = pd.DataFrame(X).add_prefix("f").assign(speaker=[f"s{each}" for each in who])
    assert said(metacbr.maintain(metacbr.CaseBase(frame, y), "enn"), "--group speaker")


@pytest.mark.parametrize("size", [400, 4000])
@pytest.mark.parametrize("with_times", [False, True])
def test_no_split_shares_a_group_or_tests_the_past(size, with_times):
    X, y, times = drifting(size)
    cases = metacbr.CaseBase(X, y, groups=times % 60, times=times // 7 if with_times else None)
    cases = shuffled(cases, 0)
    splitter = splitting.in_turns(cases, 5) if size < 1000 else splitting.HoldOut(cases, size)
    outer = splitter.for_evidence()
    inner = [(each, split) for split in outer for each in splitter.for_trials(split.base)]
    assert outer
    assert inner
    for split in [*outer, *(each for each, _ in inner)]:
        assert not set(split.base.groups) & set(split.held_out.groups)
        assert not with_times or split.base.times.max() < split.held_out.times.min()
    for each, split in inner:
        assert {*each.base.rows, *each.held_out.rows} <= set(split.base.rows)


@pytest.mark.parametrize("size", [800, 4000])
def test_time_tests_the_future_and_prefers_recent_cases(size):
    X, y, times = drifting(size + size // 10)
    result = metacbr.maintain(metacbr.CaseBase(X[:size], y[:size], times=times[:size]))
    assert "newest" in result.editor
    assert result.kept.min() >= size / 2
    assert result.accuracy_after > result.accuracy_before + 10
    assert 100 * result.reasoner.score(X[size:], y[size:]) > 75


@pytest.mark.parametrize(
    ("given", "words"),
    [({"groups": np.arange(40) % 2}, "2 groups"), ({"times": [5] * 40}, "same time")],
)
def test_too_few_groups_or_times_are_refused(given, words):
    with pytest.raises(metacbr.InputError, match=words):
        metacbr.maintain(metacbr.CaseBase(*drifting(40)[:2], **given))


def test_copies_share_a_fold():
    X, y = make_classification(4200, 8, flip_y=0.4, random_state=0)
    result = metacbr.maintain(metacbr.CaseBase(np.tile(X[:200], (4, 1)), np.tile(y[:200], 4)))
    truth = 100 * metacbr.KNNClassifier(1).fit(X[:200], y[:200]).score(X[200:], y[200:])
    assert result.accuracy_before == pytest.approx(truth, abs=7)
    assert said(result, "600 cases repeat")
    low, high = result.evidence.before_interval
    assert high - low > 11  # As for 200 cases, and not 800.


def test_a_column_derived_from_the_label_is_named_in_the_summary_too(cli):
    X, y = make_classification(400, 20, flip_y=0.2, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x").assign(refund=y * 30.0, churn=np.where(y, "yes", "no"))
    frame.to_csv("in.csv", index=False)
    out = cli("maintain", "in.csv", "-o", "out.csv", "--editor", "enn").out
    assert "--ignore refund" in out
    assert "x5, refund and 14 more" in out


@pytest.mark.parametrize("size", [50, 100])
@pytest.mark.slow
def test_thin_evidence_keeps_the_budget(size):
    losses = []
    for seed in range(8):
        X, y = make_classification(size + 2000, 8, n_informative=5, n_classes=3, random_state=seed)
        auto = metacbr.AutoEditor(max_loss=1).fit(X[:size], y[:size])
        before, after = (
            100 * metacbr.KNNClassifier().fit(X[rows], y[rows]).score(X[size:], y[size:])
            for rows in (np.arange(size), auto.sample_indices_)
        )
        losses.append(before - after)
    assert np.mean(losses) <= 1
    assert np.sum(np.array(losses) > 2.5) <= 1


def test_a_large_case_base_of_many_classes_is_judged_at_full_scale():
    X, y = make_blobs(9000, 12, centers=80, cluster_std=3.2, random_state=0)
    cases = metacbr.CaseBase(X[:6000], y[:6000])
    result = metacbr.maintain(cases, max_loss=1, reasoner="saved")
    whole = metacbr.KNNClassifier().fit(cases).score(X[6000:], y[6000:])
    assert len(result.kept) < 0.4 * 6000
    assert 100 * (whole - result.reasoner.score(X[6000:], y[6000:])) <= 1


@pytest.mark.parametrize("most", [0, 3000])
def test_a_check_that_clearly_breaks_the_budget_falls_back(most, monkeypatch):
    monkeypatch.setattr(scheme, "MOST_TO_CROSS_VALIDATE", most)
    monkeypatch.setattr(harmless, "loss_bound", lambda *anything: 0.0)  # Trials that all lie.
    X = np.random.default_rng(0).random((900, 2))
    cases = metacbr.CaseBase(X, np.sum(X * 4 // 1, axis=1) % 2)
    result = metacbr.maintain(cases, ["compact(keep=1%)", "compact(keep=60%)"], max_loss=4)
    assert result.editor == "compact(keep=60%)"
    assert said(result, "a safer set was chosen")
    assert result.evidence.loss < 5
    hopeless = metacbr.maintain(cases, "compact(keep=1%)", max_loss=4)
    assert (len(hopeless.kept), hopeless.evidence.loss) == (900, 0)


def test_one_wild_target_is_named_and_does_not_hide_the_loss():
    X, y = make_friedman1(600, 5, noise=1, random_state=0)
    y[17] = 999_999
    result = metacbr.maintain(metacbr.CaseBase(X, y, task="regression"), max_loss=1)
    assert len(result.kept) == 600
    assert said(result, "999999 (id 17)")
    assert result.evidence.median_error_before < 2


def test_a_case_base_that_predicts_nothing_says_so_and_its_loss_has_no_floor():
    random = np.random.default_rng(0)
    cases = metacbr.CaseBase(random.random((300, 3)), random.random(300), task="regression")
    evidence = (result := metacbr.maintain(cases, "cnn")).evidence
    assert said(result, "no better than chance")
    rise = (evidence.error_after**2 - evidence.error_before**2) / cases.targets.var()
    assert evidence.loss == pytest.approx(100 * rise)
    assert evidence.loss != 0 == evidence.before == evidence.after


def test_a_costly_class_is_protected_and_its_recall_has_an_interval():
    X, y = make_classification(4500, 5, weights=[0.95], class_sep=0.7, flip_y=0, random_state=1)
    cases = metacbr.CaseBase(X[:500], np.where(y[:500], "fault", "fine"))
    usual, costly = (metacbr.maintain(cases, class_weight=each) for each in (None, {"fault": 20}))
    usual_recall, costly_recall = (
        100 * np.mean(each.reasoner.predict(X[500:][y[500:] == 1]) == "fault")
        for each in (usual, costly)
    )
    assert costly_recall > usual_recall + 10
    low, high = costly.evidence.classes["recall_after_interval"][1]
    assert low < costly_recall < high
    assert said(costly, "Go by its interval")
    sizes, recalls = (costly.evidence.classes[each] for each in ("cases_before", "recall_after"))
    assert costly.accuracy_after == pytest.approx(np.average(recalls, weights=sizes * [1, 20]))
    assert costly.evidence.unweighted_after == pytest.approx(np.average(recalls, weights=sizes))


def test_intervals_cover_the_truth_when_groups_err_together():
    random, groups, covered = np.random.default_rng(0), np.repeat(np.arange(12), 30), 0
    cases = metacbr.CaseBase(np.zeros((360, 1)), np.arange(360) % 2, groups=groups)
    held_out = HeldOut.of([Split.of(cases, np.arange(2), np.arange(360))], ErrorCosts())
    for _ in range(300):
        low, high = held_out.interval(1.0 * (random.random(360) < random.beta(1, 3, 12)[groups]))
        covered += low < 75 < high
    assert 0.9 < covered / 300 < 0.995
