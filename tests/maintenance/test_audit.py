import numpy as np
import pytest
from sklearn.datasets import make_blobs

import metacbr
from tests import plain
from tests.conftest import numbered

CENTRES = [[0, 0], [7, 0], [0, 7], [7, 7]]


def flagged(table):
    return set(table["row"][table["flagged"]])


def test_flipped_labels_are_found_and_a_rare_class_is_spared():
    X, y = make_blobs([200, 200, 200, 6], centers=CENTRES, shuffle=False, random_state=0)
    wrong, labels = np.arange(0, 600, 30), y.copy()
    labels[wrong] = (y[wrong] + 1) % 3
    table = metacbr.audit(metacbr.CaseBase(X, labels))
    assert set(table["row"][:20]) == set(wrong) >= flagged(table)
    assert len(flagged(table)) >= 18
    assert table["score"].is_monotonic_decreasing
    assert (table["suggested"] == y[table["row"]])[table["flagged"]].all()


def test_clean_data_has_nothing_flagged():
    X, y = make_blobs(300, centers=CENTRES, cluster_std=0.7, random_state=0)
    assert flagged(metacbr.audit(metacbr.CaseBase(X, y))) == set()


def test_the_evidence_is_the_nearest_cases():
    X, y = plain.awkward("continuous", 50)
    D = plain.distances(X)
    for case in metacbr.audit(metacbr.CaseBase(X, y)).itertuples():
        assert case.neighbours == plain.neighbours(D, case.row, range(50), 5)
        assert case.neighbour_labels == list(y[case.neighbours])


@pytest.mark.parametrize("kind", [kind for kind in plain.KINDS if kind != "one class"])
def test_duplicates_match_pandas(kind):
    X, y = plain.awkward(kind, 200)
    assert sorted(metacbr.duplicates(metacbr.CaseBase(X, y))["row"]) == list(
        X.index[X.duplicated(keep=False)]
    )


def test_the_command_lists_conflicting_duplicates(cli):
    document = cli("audit", numbered(1), "--json").json
    assert [row["id"] for row in document["cases"] if row["flagged"]] == ["d5"]
    assert [row["conflicting"] for row in document["duplicates"]] == [True] * 5 + [False] * 4


def test_a_wild_target_is_flagged():
    x = np.linspace(0, 1, 200)
    y = x + np.random.default_rng(0).normal(0, 0.01, 200) + (np.arange(200) == 77)
    table = metacbr.audit(metacbr.CaseBase(x[:, None], y, task="regression"))
    assert (table["row"][0], table["flagged"][0]) == (77, True)
    assert table["flagged"].sum() < 4
