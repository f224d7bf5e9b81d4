import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, softmax
from sklearn.datasets import make_blobs

import metacbr
from maintenance.diagnosis import mislabelling, second_opinions
from maintenance.diagnosis.label_errors import Suspicions, ways_to_err
from tests import plain
from tests.conftest import numbered, table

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


def test_overlap_is_not_taken_for_error_and_errors_in_it_are_still_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 6))
    odds = -1.9 + X[:, 0].clip(-0.8, 1.8) - (X[:, 1] > 0) + (X[:, 2] > 0.7) + 0.5 * (X[:, 3] > 0)
    odds += 1.5 * (X[:, 4] > 0) + 2.8 * (X[:, 4] > 1.7) - 1
    leaves = random.random(3000) < expit(odds)
    suspects = metacbr.audit(metacbr.CaseBase(X, leaves))
    assert 0.15 < leaves.mean() < 0.25
    assert suspects["flagged"][suspects["label"]].mean() < 0.08
    wrong = np.arange(3000) % 10 == 0
    found = list(flagged(metacbr.audit(metacbr.CaseBase(X, leaves ^ wrong))))
    assert 2 * wrong[found].sum() / (len(found) + wrong.sum()) > 0.4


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


def confused():
    """Return twenty classes, of which 1 lies beside 0 and gives it a fifth of its cases."""
    centres = 6 * np.eye(20)
    centres[1] = centres[0] + 4.5 * np.eye(20)[1]
    X, y = make_blobs([50] * 20, centers=centres, shuffle=False, random_state=0)
    wrong = np.arange(50, 60)
    y[wrong] = 0
    return X, y, set(wrong)


@pytest.mark.parametrize("metric", ["heom", "cosine", "precomputed"])
def test_a_confusion_of_similar_classes_is_found_and_named(metric):
    X, y, wrong = confused()
    X = np.linalg.norm(X[:, None] - X, axis=2) if metric == "precomputed" else X
    suspects = metacbr.audit(metacbr.CaseBase(X, y, metric))
    assert len(flagged(suspects) & wrong) >= 7
    assert len(flagged(suspects) - wrong) <= 4
    first = metacbr.confusions(suspects).iloc[0]
    count = suspects.query("flagged and label == 0 and suggested == 1").shape[0]
    assert list(first) == [0, 1, count, pytest.approx(100 * count / 60)]


def test_past_the_limits_of_the_classifiers_the_neighbours_decide(monkeypatch):
    X, y, wrong = confused()
    monkeypatch.setattr(second_opinions, "MOST_CLASSES", 10)
    monkeypatch.setattr(mislabelling, "_MOST_CELLS", 7000)
    assert len(flagged(metacbr.audit(metacbr.CaseBase(X, y))) & wrong) >= 7


def test_the_classifiers_judge_cases_past_their_samples(monkeypatch):
    monkeypatch.setattr(second_opinions, "_MOST_TO_LEARN", 60)
    cases = metacbr.CaseBase(*make_blobs(200, centers=CENTRES, random_state=0))
    for opinion in second_opinions.second_opinions(cases, 0).values():
        assert np.mean(opinion.argmax(axis=1) == cases.codes) > 0.97


def test_no_classifier_has_seen_the_label_that_it_judges():
    random = np.random.default_rng(0)
    cases = metacbr.CaseBase(random.normal(size=(300, 60)), random.integers(2, size=300))
    opinions = second_opinions.second_opinions(cases, 0)
    assert len(opinions) == 3
    for opinion in opinions.values():
        assert np.mean(opinion.argmax(axis=1) == cases.codes) < 0.6


def test_the_slope_of_the_likelihood_is_its_derivative():
    random, labels = np.random.default_rng(0), np.arange(30) % 4
    doubts = Suspicions(labels=labels, suggested=(labels + 1) % 4, chances=random.random(30))
    ways = ways_to_err(doubts, np.arange(30), random.random((30, 4)))
    evidence, start = random.normal(size=(2, 30, 4)), random.normal(size=6)
    proneness = 3 * random.random((30, 4))
    terms = mislabelling.Terms(labels=labels, evidence=evidence, ways=ways, proneness=proneness)

    def likelihood(at):
        model = mislabelling.LabelModel(
            weights=at[:2],
            noise=expit(at[2]),
            mix=softmax(at[3:]),
            strays=np.array([0, 0.01, 0.05, 0.1]),
        )
        return mislabelling.log_likelihood(model, terms)

    expected = approx_fprime(start, lambda at: likelihood(at)[0])
    assert likelihood(start)[1] == pytest.approx(expected, abs=1e-4)


def test_order_and_spelling_change_no_score():
    frame = table(90, n_classes=3).set_index("id")
    other = frame[::-1].assign(label=frame["label"].str[::-1])
    first, second = (
        metacbr.audit(metacbr.CaseBase(each[list("abcd")], each["label"])).set_index("id")["score"]
        for each in (frame, other)
    )
    assert first.to_dict() == pytest.approx(second.to_dict())


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0], [1]], "ab"),
        ([[0], [0], [0]], "aab"),
        ([[0], [1], [2], [3]], "abcd"),
        ([[0, np.nan], [np.nan, np.nan], [1, np.nan], [2, np.nan]], "aabb"),
    ],
)
def test_the_smallest_case_bases_get_scores(X, y):
    suspects = metacbr.audit(metacbr.CaseBase(X, list(y)))
    assert suspects["score"].between(0, 1).all()
    assert (suspects["suggested"] != suspects["label"]).all()
    assert metacbr.confusions(suspects)["cases"].sum() == suspects["flagged"].sum()


def test_near_duplicates_are_the_chains_within_the_distance():
    X, y = plain.awkward("continuous", 120)
    D = plain.distances(X)
    within = np.quantile(D[D > 0], 0.005) * 1.000001
    chains = pd.Series(connected_components(within >= D)[1])
    expected = {
        (tuple(rows), len(set(y[rows])) > 1)
        for rows in chains.groupby(chains).indices.values()
        if len(rows) > 1
    }
    groups = metacbr.duplicates(metacbr.CaseBase(X, y), within=within).groupby("group")
    assert {(tuple(each["row"]), each["conflicting"].all()) for _, each in groups} == expected
    assert {conflicting for _, conflicting in expected} == {True, False}


def test_embeddings_that_say_the_same_are_duplicates_by_default():
    X = np.random.default_rng(0).normal(size=(100, 64))
    X[1] = X[0] + 0.1 * X[2]
    cases = metacbr.CaseBase(X, np.arange(100) % 2, "cosine")
    found = metacbr.duplicates(cases)
    assert found[["row", "conflicting", "identical"]].values.tolist() == [
        [0, True, False],
        [1, True, False],
    ]
    assert found.attrs["within"] == 0.02
    assert metacbr.duplicates(cases, within=0).empty


def test_a_bad_distance_is_refused(cli):
    assert "at least 0" in cli("audit", numbered(1), "--within=-1", status=2).err


def test_unread_text_and_useless_attributes_are_no_all_clear(cli):
    frame = table(300)
    frame.to_csv("good.csv", index=False)
    assert cli("audit", "good.csv", "--json").json["warnings"] == []
    texts = [
        f"this is what customer {at} wrote, and it was {y}" for at, y in frame["label"].items()
    ]
    frame[["id", "label"]].assign(length=np.random.default_rng(0).integers(50, size=300)).assign(
        message=texts
    ).to_csv("texts.csv", index=False)
    out = cli("audit", "texts.csv", "--target", "label").out
    assert "but see the note" in out
    assert "'message' was not read" in out
    assert "hardly more often than by chance" in out
