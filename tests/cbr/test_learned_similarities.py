"""Similarities that are learned, against their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import metacbr
from cbr.cases.stored_cases import cases_from, cases_record
from cbr.similarity import projection, weighting
from cbr.similarity.attributes import unweighted
from cbr.similarity.learned import Similarity, under
from metacase.tuning import SIMILARITIES
from tests import plain


def needles(size=300, task="classification", **options):
    """Two attributes of twelve decide."""
    X = pd.DataFrame(np.random.default_rng(0).random((size, 12))).add_prefix("x")
    y = X["x0"] + X["x1"]
    return metacbr.CaseBase(X, y if task == "regression" else y > 1, task=task, **options)


def all_distances(cases):
    return cases.distances(range(len(cases)), range(len(cases)))


def slope_by_differences(loss, point, step):
    steps = step * np.eye(point.size).reshape(point.size, *point.shape)
    return np.reshape([loss(point + each) - loss(point - each) for each in steps], point.shape)


def soft_loss(nearness, truth, solutions, numeric):
    chances = softmax(nearness, axis=1)
    if numeric:
        return np.sum((chances @ solutions - truth) ** 2)
    return -np.sum(np.log(np.sum(chances * (truth[:, None] == solutions), axis=1) + 0.05))


def test_ranks_value_differences_and_typical_gaps():
    X = pd.DataFrame({"size": [1, 10, 100, np.nan], "kind": list("aabb")})
    ways = {"scaling": "rank", "norm": "manhattan", "categories": "differences", "gaps": "typical"}
    cases = metacbr.CaseBase(X, list("xxyy"))
    distances = all_distances(under(cases, Similarity(**ways).fit(cases, 0).metric))
    # The gap is the median. Two pure categories of two cases are drawn halfway together.
    np.testing.assert_allclose(distances[0], [0, 1 / 3, 2 / 3 + 0.5, 1 / 3 + 0.5])


def test_the_plainest_similarity_is_heom():
    cases = metacbr.CaseBase(*plain.awkward("missing", 40))
    measured = under(cases, Similarity().fit(cases, 0).metric)
    np.testing.assert_allclose(all_distances(measured), all_distances(cases))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("learner", ["forest", "nca", "projection"])
def test_the_attributes_that_decide_weigh_most(learner, task):
    importances = Similarity(learner=learner).fit(needles(task=task), 0).metric.importances
    assert importances[:2].sum() > 0.6


@pytest.mark.parametrize("similarity", SIMILARITIES[:-1], ids=str)
def test_an_attribute_that_the_user_weighs_0_stays_out(similarity):
    assert similarity.fit(needles(60, weights={"x0": 0}), 0).metric.importances[0] == 0


@pytest.mark.parametrize("similarity", SIMILARITIES, ids=str)
def test_a_learned_metric_survives_its_record(similarity):
    cases = (
        needles(40)
        if similarity.norm == "cosine"
        else metacbr.CaseBase(*plain.awkward("missing", 40))
    )
    measured = under(cases, similarity.fit(cases, 0).metric)
    restored = cases_from(cases_record(measured))
    assert np.array_equal(all_distances(restored), all_distances(measured))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_slope_of_the_weights_is_that_of_the_loss(task):
    cases, queries, among = needles(40, task), np.arange(10), np.arange(10, 40)
    form = unweighted(cases, "range", "manhattan", "overlap", "far")
    problem, weights = weighting._problem(cases, form, np.arange(40)), np.linspace(0.2, 1, 12)
    terms = np.abs(np.float64(problem.points[queries, None] - problem.points[among]))
    about = problem.targets[queries], problem.targets[among], task == "regression"
    expected = slope_by_differences(lambda w: soft_loss(-terms @ w, *about), weights, 1e-4)
    found = weighting._slopes(problem, queries, among, weights)
    np.testing.assert_allclose(found, expected / 2e-4 / 10, atol=1e-4)


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("descent", [projection.FOR_VECTORS, projection.FOR_ATTRIBUTES])
def test_the_slope_of_a_projection_is_that_of_the_loss(descent, numeric):
    random, queries, among = np.random.default_rng(0), np.arange(10), np.arange(10, 40)
    points, matrix = random.normal(size=(40, 5)), 0.2 * random.normal(size=(5, 3))
    targets = points[:, 0] if numeric else 1.0 * (points[:, 0] > 0)

    def loss(matrix):
        Z = points @ matrix
        Z = Z / np.linalg.norm(Z, axis=1, keepdims=True) if descent.on_sphere else Z
        squares = np.sum((Z[queries, None] - Z[among]) ** 2, axis=2)
        return soft_loss(-descent.sharpness * squares, targets[queries], targets[among], numeric)

    examples = projection.Examples(
        points=points, targets=targets, groups=np.arange(40), numeric=numeric
    )
    found = projection._slope(examples, matrix, queries, among, descent)
    expected = slope_by_differences(loss, matrix, 1e-5)
    np.testing.assert_allclose(
        found / np.linalg.norm(found), expected / np.linalg.norm(expected), atol=1e-4
    )
