"""The measures against plain twins, and on degenerate input."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

import metacbr
from cbr.search import space
from complexity import linear
from complexity.regression import cases_left
from tests import plain


def values(X, y, keys="all", task="classification", **options):
    return metacbr.describe(metacbr.CaseBase(X, y, task=task), keys, **options)["value"]


def test_the_example_that_can_be_checked_by_hand():
    got = values([[0], [1], [4], [18], [10], [23], [25]], list("AAAABBB"))
    expected = {"F2": 8 / 25, "F2'": 2 / 7, "F3'": 5 / 7, "F4'": 5 / 7, "N1": 4 / 7, "N2": 0.75}
    expected |= {
        "N3": 2 / 7,
        "N5": 3 / 7,
        "C1": 26 / 63,
        "C2": 0.479365,
        "T3": 4.48,
        "LSC": 34 / 49,
    }
    assert got[list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("kind", [kind for kind in plain.KINDS if kind != "one class"])
@pytest.mark.parametrize("cache", [0, 1024])
def test_neighbourhood_measures_match_their_definitions(kind, cache, monkeypatch):
    monkeypatch.setattr(space, "DENSE_CACHE", cache)
    X, y = plain.awkward(kind, 70)
    D, everyone, same = plain.distances(X), range(70), y[:, None] == y
    enemy = np.where(same, np.inf, D).min(axis=1)
    friend = np.where(same & ~np.eye(70, dtype=bool), D, np.inf).min(axis=1)
    step = 0.55 * enemy[enemy > 0].min()
    steps = np.maximum(0, np.floor(enemy / step) - 1)
    similarity, solves = 1 - D / np.sqrt(X.shape[1]), enemy[:, None] > D
    groups, competence = connected_components(solves, directed=False)[1], 0
    for members in (np.flatnonzero(groups == group) for group in set(groups)):
        pairs = [similarity[a, b] for a in members for b in members if a != b]
        competence += 1 + len(members) * (1 - np.mean(pairs or 1))
    others = ~np.eye(70, dtype=bool)
    near, friendly = (similarity >= 0.8) & others, same & others
    expected = {
        "N1": len({c for a, b in plain.kruskal(D) if y[a] != y[b] for c in (a, b)}) / 70,
        "N2": friend.sum() / enemy.sum(),
        "N3": np.mean([not plain.correct(D, y, q, everyone, 1) for q in everyone]),
        "T1": 1 - (same & ((steps - steps[:, None]) * step > D)).any(axis=1).mean(),
        "T3": competence,
        "LSC": 1 - solves.mean(),
        "cohesion": np.mean((near & friendly).sum(axis=1) / (near | friendly).sum(axis=1)),
        "correlation_alignment": np.corrcoef(similarity[others], same[others])[0, 1],
    }
    assert values(X, y, list(expected)).to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("mode", ["interval", "shared"])
def test_overlap_by_counting_with_gaps_and_categories(mode):
    X, y = plain.awkward("missing", 40)

    def is_clear(column, value):
        seen = [column[y == label].dropna() for label in set(y)]
        if mode == "shared" or column.name == "colour":
            return sum(value in set(each) for each in seen) == 1
        return sum(each.min() <= value <= each.max() for each in seen) == 1

    columns = [X[name] for name in X if name != "flat"]
    best = max(sum(is_clear(c, value) for value in c.dropna()) for c in columns) / 40
    volume = np.prod([np.mean([not is_clear(c, v) for v in set(c.dropna())]) for c in columns])
    assert values(X, y, ["F2p", "F3'"], overlap=mode).tolist() == pytest.approx([volume, best])


@pytest.mark.parametrize("seed", range(5))
def test_updating_ranks_equals_ranking_afresh(seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 60))
    y = x + seed * noise
    left = cases_left(*(rankdata(each).astype(np.int64) - 1 for each in (x, y)), 0)
    while len(x) > 2 and abs(np.corrcoef(rankdata(x), rankdata(y))[0, 1]) < 0.9:
        worst = np.abs(rankdata(x) - rankdata(y)).argmax()
        x, y = np.delete(x, worst), np.delete(y, worst)
    assert left == len(x)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("kind", plain.KINDS)
@pytest.mark.parametrize("size", [2, 6, 60])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_value_is_defined_or_says_why(task, kind, size):
    table = metacbr.describe(metacbr.CaseBase(*plain.awkward(kind, size), task=task), "all")
    assert table["value"].isna().equals(table["note"].str.startswith("undefined: "))
    assert (table["task"] == task).all()


def test_one_class():
    got = values(*plain.awkward("one class", 30))
    assert (got[["N1", "N1'", "N3", "N4", "C1", "L1", "L2", "L3"]] == 0).all()
    assert got[["F1", "F2'", "N2", "N5", "T1", "IG", "imbalance"]].isna().all()
    assert (got[["C2", "T2", "T3"]] > 0).all()


def test_no_usable_attribute():
    got = values(np.ones((8, 2)), [0, 1] * 4)
    assert got[["F1", "F2", "F2'", "F3", "F4", "F3'", "F4'", "IG"]].tolist() == [0, 1, 1, *[0] * 5]


def test_a_constant_target():
    got = values(np.random.default_rng(0).random((20, 2)), np.ones(20), task="regression")
    assert got[["C1", "C2", "C3"]].isna().all()
    assert (got[["C4", "L1", "L2", "L3", "S1", "S3", "S4"]] == 0).all()


def test_label_spelling_changes_nothing():
    X, y = plain.awkward("missing", 80)
    pd.testing.assert_series_equal(values(X, y), values(X, np.array(["z", "a", "m"])[y]))


def test_a_sampled_measure_says_so(monkeypatch):
    monkeypatch.setattr(linear, "MOST_CASES_IN_A_PAIR", 30)
    notes = metacbr.describe(metacbr.CaseBase(*plain.awkward("continuous", 90)))["note"]
    assert list(notes.index[notes.str.contains("sample of 30")]) == ["L1", "L2", "L3"]


def test_the_profile_averages_to_c1():
    X, y = plain.awkward("mixed", 50)
    assert metacbr.complexity_profile(metacbr.CaseBase(X, y)).mean() == values(X, y, "C1").item()


def test_a_registered_measure():
    metacbr.register_measure("size", len, name="Cases", harder="lower")
    assert values(*plain.awkward("mixed", 50), "size").item() == 50
    with pytest.raises(metacbr.InputError, match="exists"):
        metacbr.register_measure("N1", len)
