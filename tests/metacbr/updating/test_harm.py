"""Ways in which updates could undo what ``maintain`` achieved, or hide that they had."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import metacbr
from metacbr import CaseBase, Maintainer
from tests.metacbr.updating.streams import halves


def customers(size, seed, newcomers=0.0):
    """A fifth leave, and overlap the others. Newcomers are a third class inside the first."""
    random = np.random.default_rng(seed)
    y = random.choice(["stays", "leaves", "new"], size, p=[0.8 - newcomers, 0.2, newcomers])
    X = random.normal(size=(size, 5))
    X[y == "leaves", :2] += 0.7
    X[y == "new"] = 0.55 * X[y == "new"] - 0.8
    return X, y


def recall(reasoner, label, X, y):
    return np.mean(reasoner.predict(X[y == label]) == label)


def test_a_batch_does_not_undo_a_balanced_case_base():
    result = metacbr.maintain(CaseBase(*customers(600, 0)), "compact", keep=30, balanced=True)
    maintainer, test = Maintainer.from_result(result), customers(2000, 99)
    assert recall(maintainer, "leaves", *test) > 0.5
    for month in (1, 2, 3):
        assert recall(maintainer.partial_fit(*customers(600, month)), "leaves", *test) > 0.5


def test_a_small_class_is_found_as_often_as_by_all_the_cases():
    months, test = [customers(400, month) for month in range(4)], customers(3000, 99)
    whole = metacbr.KNNClassifier().fit(*map(np.concatenate, zip(*months, strict=True)))
    careful, aggressive = Maintainer(60), Maintainer(60, aggressive=True)
    for month in months:
        careful.partial_fit(*month)
        aggressive.partial_fit(*month)
    assert recall(careful, "leaves", *test) > recall(whole, "leaves", *test) - 0.03
    assert careful.score(*test) > whole.score(*test) - 0.01
    assert recall(aggressive, "leaves", *test) < recall(careful, "leaves", *test)


def test_a_new_class_comes_to_be_predicted():
    maintainer = Maintainer(25).fit(*customers(1500, 0))
    for month in range(1, 9):
        maintainer.partial_fit(*customers(400, month, newcomers=0.04))
    assert recall(maintainer, "new", *customers(4000, 99, newcomers=0.04)) > 0.3


def test_a_fall_heads_each_run_and_its_page_for_as_long_as_it_lasts(cli):
    def month(seed, noise):
        X, y = halves(300, seed)
        is_hit = (y == 1) & (np.random.default_rng(seed + 50).random(300) < noise)
        X[is_hit] = X[is_hit, ::-1]  # These now lie among the other class.
        cases = pd.DataFrame(X, columns=["a", "b"]).assign(label=np.where(y, "up", "down"))
        cases.to_csv("month.csv", index=False)
        page = ["--report", "r.html"] if seed == 4 else []
        return cli("update", "state", "month.csv", "-o", "kept.csv", "--keep", 30, *page).out

    month(0, 0)
    assert month(1, 0).startswith("It is too early")
    assert month(2, 0).startswith("The case base is doing no worse")
    for seed in (3, 4, 5):
        text = month(seed, 0.45)
        assert text.startswith("The case base is doing worse. Accuracy on new cases has fallen")
        assert "Recall has fallen for 'up'" in text
        assert "Always guessing the largest class" in text
    assert "<h1>The case base is doing worse.</h1>" in Path("r.html").read_text(encoding="utf-8")
    month(6, 0)
    assert month(7, 0).startswith("The case base is doing no worse")


def test_the_first_new_cases_are_compared_with_the_evidence_of_maintain():
    result = metacbr.maintain(CaseBase(*halves(300, 0)), "compact", keep=20)
    history = Maintainer.from_result(result).partial_fit(*halves(200, 1, noise=0.25)).history_
    assert "Accuracy on new cases has fallen" in history["falls"].iloc[-1][0]


def intents(labels, each, seed):
    """Vectors that vary most in directions that tell no intent from another."""
    centres = np.random.default_rng(0).normal(size=(25, 40))
    centres[:20, 25:] = centres[20:, :25] = 0  # The last five differ in new directions.
    y = np.repeat(list(labels), each)
    noise = np.random.default_rng(seed).normal(size=(len(y), 40))
    noise[:, :6] *= 8
    return np.float32(centres[y] + 0.6 * noise), y.astype(str)


def test_new_intents_take_their_share_of_a_tuned_router_and_no_more():
    old, new = range(20), range(20, 25)
    cases = CaseBase(*intents(old, 15, 1), metric="cosine")
    result = metacbr.maintain(cases, "compact", keep=50, k=1, tune=True)
    assert result.candidate.similarity is not None
    maintainer = Maintainer.from_result(result)
    before = maintainer.score(*intents(old, 30, 2))
    maintainer.partial_fit(*intents(new, 15, 3))
    assert "The similarity was learned again" in " ".join(maintainer.history_["notes"].iloc[-1])
    assert 5 <= np.count_nonzero(maintainer.kept_ >= len(cases)) <= 17
    assert maintainer.score(*intents(old, 30, 2)) > before - 0.02
    assert maintainer.score(*intents(new, 30, 4)) > 0.8


def test_with_no_keep_the_size_follows_the_problem():
    def board(seed, squares):
        X = np.random.default_rng(seed).random((200, 2))
        return X + np.array([squares > 1, 0]), (
            (X * [max(squares, 2), squares]).astype(int).sum(axis=1) % 2
        )

    maintainer = Maintainer().fit(*board(0, 1))
    small = len(maintainer.kept_)
    maintainer.partial_fit(*board(1, 4))
    assert len(maintainer.kept_) > 1.5 * small
    assert "The size was chosen again" in " ".join(maintainer.history_["notes"].iloc[-1])
    assert maintainer.score(*board(2, 1)) == pytest.approx(1, abs=0.1)


def test_chance_does_not_discredit_the_past_where_cases_repeat():
    for seed in range(8):
        random, maintainer = np.random.default_rng(seed), Maintainer(100)
        for _ in range(4):
            X = random.integers(2, size=(200, 3))
            maintainer.partial_fit(X.astype(str), random.random(200) < 0.2 + 0.2 * X.sum(axis=1))
            assert "the newest cases contradict its batch" not in set(maintainer.changes_["reason"])
