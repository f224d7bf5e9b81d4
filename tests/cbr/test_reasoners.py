"""The k-NN estimators that are handed over, and their file."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import metacbr
from cbr.cases.casebase import Split
from cbr.reasoners import classifier
from cbr.reasoners.plain import PlainReasoner
from tests import plain
from tests.conftest import ROOT, table

FRAME = table(150).set_index("id")
X, Y = FRAME.iloc[:, :-1], FRAME["label"]
QUERIES = table(60, 1).iloc[:, 1:-1] + 0.001


@pytest.mark.parametrize(("vote", "weights"), [("majority", "uniform"), ("distance", "distance")])
def test_it_agrees_with_scikit_learn(vote, weights):
    ours = metacbr.KNNClassifier(5, vote=vote).fit(X, Y)
    theirs = make_pipeline(MinMaxScaler(), KNeighborsClassifier(5, weights=weights)).fit(X, Y)
    np.testing.assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES))
    points, numbers = make_friedman1(200, 5, random_state=0)
    ours = classifier.KNNRegressor(5, vote=vote).fit(points[:150], numbers[:150])
    theirs = make_pipeline(MinMaxScaler(), KNeighborsRegressor(5, weights=weights))
    expected = theirs.fit(points[:150], numbers[:150]).predict(points[150:])
    np.testing.assert_allclose(ours.predict(points[150:]), expected)


def test_the_likeliest_class_is_the_answer_in_a_tie_too():
    model = metacbr.KNNClassifier(2).fit([[0], [1]], ["z", "a"])
    assert model.predict([[0.1]])[0] == model.classes_[model.predict_proba([[0.1]]).argmax()] == "z"


def test_the_cases_behind_an_answer():
    behind = metacbr.KNNClassifier().fit(X, Y).neighbours(QUERIES[:2])
    nearest = np.argsort(plain.distances(X, queries=QUERIES[:2]), kind="stable")[:, :3]
    assert list(behind["id"]) == list(X.index[nearest.ravel()])
    assert list(behind["query"]) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("rows", [1, 60])
def test_columns_go_by_name(rows):
    model, queries = metacbr.KNNClassifier().fit(X, Y), QUERIES[:rows]
    others = queries.iloc[:, ::-1].assign(note="extra")
    assert list(model.predict(others)) == list(model.predict(queries))
    with pytest.raises(metacbr.InputError, match="'b'"):
        model.predict(queries.rename(columns={"b": "B2"}))


@pytest.mark.parametrize("kind", ["missing", "duplicates", "continuous"])
def test_one_query_at_a_time_and_a_case_base_give_the_same_answers(kind):
    points, labels = plain.awkward(kind, 90)
    model, queries = metacbr.KNNClassifier().fit(points[:60], labels[:60]), points[60:]
    together = list(model.predict(pd.concat([queries] * 200))[:30])
    assert [model.predict(queries[at : at + 1])[0] for at in range(30)] == together
    assert list(model.predict(metacbr.CaseBase(queries[::-1], labels[60:]))[::-1]) == together


def test_a_kept_file_may_have_one_case_of_each_numbered_class():
    model = metacbr.KNNClassifier(1).fit(np.arange(77.0)[:, None], np.arange(77))
    assert model.predict([[41.2]])[0] == 41


def test_a_plain_reasoner_draws_lots_for_tied_votes_and_distances():
    stored = metacbr.CaseBase([[0], [2], [2], [4], [9]], list("abcaa"))
    both = metacbr.CaseBase([[0], [2], [2], [4], [9], [2.1], [2.1]], list("abcaabd"))
    split, kept = Split.of(both, np.arange(5), np.arange(5, 7)), np.ones(len(stored), dtype=bool)
    losses = [PlainReasoner(k=k).answers(split, kept).losses for k in (1, 3)]
    np.testing.assert_allclose(losses, [[1 / 2, 1], [2 / 3, 1]])


@pytest.mark.parametrize(
    "options",
    [{}, {"reasoner": "saved", "vote": "similarity"}, {"tune": True, "tries": 1}],
    ids=str,
)
def test_a_saved_reasoner_answers_alike_in_a_new_process(options, tmp_path):
    points, labels = plain.awkward("missing", 120)
    reasoner = metacbr.maintain(metacbr.CaseBase(points[:90], labels[:90]), **options).reasoner
    reasoner.save(tmp_path / "saved")
    loaded = metacbr.load_reasoner(tmp_path / "saved")
    pd.testing.assert_frame_equal(loaded.neighbours(points[90:]), reasoner.neighbours(points[90:]))
    if options:
        return
    points[90:].to_pickle(tmp_path / "queries")
    program = (
        "import metacbr, pandas; print(metacbr.load_reasoner('saved')"
        ".predict_proba(pandas.read_pickle('queries')).tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    assert json.loads(printed) == reasoner.predict_proba(points[90:]).tolist()


def test_a_reasoner_of_version_1_opens():
    loaded = metacbr.load_reasoner(ROOT / "tests" / "stored" / "reasoner_version_1.npz")
    stored = json.loads((ROOT / "tests" / "stored" / "reasoner_version_1.json").read_text())
    assert loaded.predict(pd.DataFrame(stored["queries"])).tolist() == stored["answers"]


def test_a_damaged_or_newer_file_gets_a_clear_error(tmp_path, monkeypatch):
    model, path = metacbr.KNNClassifier().fit(X, Y), tmp_path / "saved"
    model.save(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (b"", b"a,b\n1,2\n", whole[:middle], flipped):
        path.write_bytes(content)
        with pytest.raises(metacbr.InputError, match="damaged"):
            metacbr.load_reasoner(path)
    with monkeypatch.context() as later:
        later.setattr(classifier, "_VERSION", 99)
        model.save(path)
    with pytest.raises(metacbr.InputError, match=r"version 99.*Upgrade"):
        metacbr.load_reasoner(path)


def test_a_function_cannot_be_saved(tmp_path):
    model = metacbr.KNNClassifier(metric=lambda a, b: abs(a - b)).fit([1, 2, 5], list("aab"))
    with pytest.raises(metacbr.InputError, match="cannot be saved"):
        model.save(tmp_path / "saved")
    assert not (tmp_path / "saved").exists()
