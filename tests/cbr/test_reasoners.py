"""The k-NN estimators that are handed over, and their file."""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import metacbr
from cbr.cases.split import Split
from cbr.reasoners import classifier
from cbr.reasoners.plain import PlainReasoner
from cbr.reasoners.saved import SavedReasoner
from cbr.similarity.learned import Similarity, under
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


def vectors(size=150):
    """Return vectors whose class shows in two directions, beside larger noise."""
    random = np.random.default_rng(0)
    labels = random.integers(3, size=size)
    points = random.normal(size=(size, 12)) * np.linspace(0.3, 3, 12)
    points[:, :2] += 2 * np.column_stack([labels == 1, labels == 2])
    return points, labels


def projected(cases):
    return under(cases, Similarity(learner="projection", norm="cosine").fit(cases, 0).metric)


@pytest.mark.parametrize("kind", ["cosine", "weights", "tuned", "distance", "similarity"])
def test_a_clone_has_the_same_similarity(kind, tmp_path):
    points, labels = vectors()
    options = {
        "weights": {"weights": np.arange(12)},
        "distance": {"metric": lambda a, b: np.abs(a - b).max()},
        "similarity": {"similarity": lambda a, b: np.exp(-np.abs(a - b).max())},
    }
    cases = metacbr.CaseBase(points[:60], labels[:60], **options.get(kind, {"metric": "cosine"}))
    reasoner = classifier.reasoner_for(
        projected(cases) if kind == "tuned" else cases, 3, "majority"
    )
    if cases.measures_values:
        reasoner.save(tmp_path / "saved")
        reasoner = metacbr.load_reasoner(tmp_path / "saved")
    again = clone(reasoner).fit(points[:60], labels[:60])
    pd.testing.assert_frame_equal(again.neighbours(points[60:]), reasoner.neighbours(points[60:]))


def test_the_cosine_of_transformed_vectors_is_the_tuned_similarity():
    points, labels = vectors()
    cases = projected(metacbr.CaseBase(points[:100], labels[:100], "cosine"))
    reasoner = metacbr.KNNClassifier(1).fit(cases)
    cosines = reasoner.transform(points[100:]) @ reasoner.transform(points[:100]).T
    assert list(cosines.argmax(axis=1)) == list(reasoner.neighbours(points[100:])["id"])
    scores = reasoner.scores(points[100:])
    np.testing.assert_allclose(cosines.max(axis=1), scores["similarity"], atol=1e-5)
    assert not hasattr(metacbr.KNNClassifier().fit(points, labels), "transform")


@pytest.mark.parametrize("metric", ["heom", "gower", "hvdm"])
def test_a_saved_reasoner_names_no_category_that_no_answer_depends_on(metric, tmp_path):
    random = np.random.default_rng(0)
    frame = X.assign(town=random.choice(["Ayr", "ayr", "NA", "Secret", "York"], len(X)))
    cases = metacbr.CaseBase(frame, Y, metric)
    kept = np.flatnonzero(frame["town"].isin(["ayr", "York"]))
    reasoner = SavedReasoner(k=3).fitted(cases, kept)
    reasoner.save(tmp_path / "saved")
    assert (b"Secret" in (tmp_path / "saved").read_bytes()) == (metric == "hvdm")
    loaded = metacbr.load_reasoner(tmp_path / "saved")
    for queries in (frame, frame[frame["town"] == "Secret"]):
        with warnings.catch_warnings(action="error"):
            pd.testing.assert_frame_equal(loaded.neighbours(queries), reasoner.neighbours(queries))


@pytest.mark.parametrize("name", ["styles", "tuned", "vectors"])
def test_reasoners_of_version_1_answer_a_file_as_they_did(cli, name):
    stored = ROOT / "tests" / "stored" / f"reasoner_version_1_{name}"
    queries = stored.with_suffix(".csv")
    Path("queries.csv").write_text(queries.read_text().replace("predicted", "then"))
    cli("predict", stored.with_suffix(".npz"), "queries.csv", "-o", "answers.jsonl")
    answers = pd.read_json("answers.jsonl", lines=True)
    assert answers["predicted"].tolist() == answers["then"].tolist()


def test_a_saved_metric_is_named_by_keys_that_never_change(tmp_path):
    old = metacbr.load_reasoner(ROOT / "tests" / "stored" / "reasoner_version_1_tuned.npz")
    old.save(tmp_path / "saved")
    metric = json.loads(np.load(tmp_path / "saved")["document"].tobytes())["metric"]
    kinds = [each["kind"] for each in metric["encodings"]]
    assert kinds == ["fill", "ranks", "category vectors", "projection"]
    assert metric["form"] == "root of squares"
    assert list(metric["columns"]) == ["span", "cap", "if_missing", "weight"]


@pytest.mark.parametrize("queries", [5, 60, 3000])
def test_neighbours_do_not_depend_on_how_many_queries_come_together(queries):
    random = np.random.default_rng(0)
    cases = metacbr.CaseBase(random.integers(3, size=(100, 3)), random.integers(2, size=100))
    asked = random.integers(3, size=(queries, 3))
    alone = np.vstack([cases.retrieve(asked[[at]], 4)[0] for at in range(5)])
    assert cases.retrieve(asked, 4)[0][:5].tolist() == alone.tolist()
