"""Users' own containers and their own similarity."""

import numpy as np
import pandas as pd
import polars
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import metacbr
from tests import plain

X, Y = plain.awkward("continuous", 60)
POINTS = X.to_numpy()
MATRIX = cdist(POINTS, POINTS, "chebyshev")


def kept(cases):
    return metacbr.maintain(cases, ["icf", "cnn"]).kept.tolist()


@pytest.mark.parametrize(
    "container",
    [POINTS.tolist(), sparse.csr_array(POINTS), polars.DataFrame(POINTS), X.convert_dtypes()],
    ids=lambda each: type(each).__module__,
)
def test_any_container_gives_the_same_result(container):
    assert kept(metacbr.CaseBase(container, Y)) == kept(metacbr.CaseBase(POINTS, Y))


def test_nullable_categorical_and_date_columns():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 3], "Int64"),
            "c": pd.Categorical([7, 9, None]),
            "when": pd.to_datetime(["1970-01-01", "1970-01-02", None]),
        }
    )
    cases = metacbr.CaseBase(frame, pd.array(["a", "b", "a"], "string"))
    np.testing.assert_equal(cases.values, [[1, 0, 0], [np.nan, 1, 86_400], [3, np.nan, np.nan]])
    assert cases.table.nominal.tolist() == [False, True, False]


def test_a_function_a_batch_and_a_matrix_agree():
    def distance(stored, query):
        return np.abs(stored - query).max()

    ways = [
        metacbr.CaseBase(MATRIX, Y, "precomputed"),
        metacbr.CaseBase(list(POINTS), Y, distance),
        metacbr.CaseBase(list(POINTS), Y, lambda pairs: [distance(*pair) for pair in pairs]),
    ]
    assert kept(ways[0]) == kept(ways[1]) == kept(ways[2]) != kept(metacbr.CaseBase(X, Y))
    wrong = np.mean([not plain.correct(MATRIX, Y, q, range(60), 1) for q in range(60)])
    table = metacbr.describe(ways[0])
    assert table["value"]["N3"] == pytest.approx(wrong)
    assert "needs attributes" in table["note"]["F1"]


def test_an_asymmetric_similarity_is_called_with_the_stored_case_first():
    def similarity(stored, query):
        return 0.9 - (stored - query if stored > query else 10 * (query - stored)) / 100

    cases = metacbr.CaseBase([0.0, 1.0, 4.0], list("aab"), similarity=similarity)
    assert cases.neighbours(1).ravel().tolist() == [1, 2, 1]
    assert sorted(cases.neighbourhood.spanning_tree().distances) == pytest.approx([0.155, 0.265])


def test_an_unbounded_distance_is_scaled_by_the_largest():
    cases = metacbr.CaseBase(MATRIX, Y, "precomputed")
    assert cases.similarity(np.array([0, MATRIX.max() / 4])).tolist() == pytest.approx([1, 0.75])


def test_a_weight_of_zero_is_like_leaving_the_attribute_out():
    both = metacbr.CaseBase(X, Y, weights={"a": 0}), metacbr.CaseBase(X[["b", "c"]], Y)
    assert both[0].neighbours(5).tolist() == both[1].neighbours(5).tolist()


def test_a_cbrkit_case_base_keeps_its_keys():
    cbrkit = pytest.importorskip("cbrkit")
    casebase = {f"car{at}": {"price": a, "age": b} for at, (a, b, _) in enumerate(POINTS)}
    linear = cbrkit.sim.numbers.linear(10)
    similarity = cbrkit.sim.attribute_value({"price": linear, "age": linear})
    cases = metacbr.CaseBase(casebase, dict(zip(casebase, Y, strict=True)), similarity=similarity)
    smaller = {key: casebase[key] for key in metacbr.maintain(cases, keep=20).kept_ids}
    assert 0 < len(smaller) < 60
    retrieve = getattr(cbrkit.retrieval, "apply_query", None) or cbrkit.retrieval.apply
    found = retrieve(casebase, casebase["car0"], cbrkit.retrieval.build(similarity))
    assert list(found.ranking[1:4]) == list(cases.ids[cases.neighbours(3)[0]])


def test_a_series_labels_a_mapping_by_key():
    casebase = {"a": {"x": 1}, "b": {"x": 2}, "c": {"x": 3}}
    labels = pd.Series(["of c", "of a", "of b"], index=list("cab"))
    assert list(metacbr.CaseBase(casebase, labels).labels) == ["of a", "of b", "of c"]
    assert list(metacbr.CaseBase(casebase, pd.Series(list("pqr"))).labels) == list("pqr")


def test_masked_cells_are_missing():
    X = np.ma.masked_equal([[1, -9], [2, 5], [3, 6]], -9)
    cases = metacbr.CaseBase(X, np.ma.masked_equal([0, 1, -9], -9))
    np.testing.assert_equal(cases.values, [[1, np.nan], [2, 5]])
    assert (cases.labels.tolist(), cases.unlabelled.tolist()) == ([0, 1], [2])


def test_a_polars_null_reaches_a_function_as_none():
    def similarity(stored, query):
        return 0.25 if stored["x"] is None or query["x"] is None else 1.0

    cases = metacbr.CaseBase(
        polars.DataFrame({"x": [1, None, 3]}), [0, 1, 0], similarity=similarity
    )
    assert cases.distances([0], [1, 2]).tolist() == [[0.75, 0]]


@pytest.mark.parametrize("categories", [["red", "blue"], [1, 0], [True, False]])
def test_coded_values_as_queries_find_themselves(categories):
    cases = metacbr.CaseBase(X.assign(c=categories * 30), Y, nominal=["c"])
    assert cases.retrieve(cases.values, 3)[0][:, 0].tolist() == list(range(60))
    part = cases.subset(np.arange(10, 50))
    indices, distances = part.retrieve(part.values, 1)
    assert indices[:, 0].tolist() == list(range(40)) and not distances.any()


def test_numbers_in_place_of_text_categories_are_refused():
    cases = metacbr.CaseBase(X.assign(c=["red", "blue"] * 30), Y)
    with pytest.raises(metacbr.InputError, match="'c' has categories such as 'blue', 'red'"):
        cases.retrieve(cases.values.copy(), 3)
