"""The neighbourhood engine against dense twins."""

import multiprocessing
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.runtime.threads import limit_threads
from cbr.search import space
from cbr.search.products import ProductIndex
from cbr.search.tiles import TileIndex
from tests import plain


@pytest.fixture(params=["tiled", "cached"])
def engine(request, monkeypatch):
    if request.param == "tiled":
        monkeypatch.setattr(space, "DENSE_CACHE", 0)


def check_against(cases, D, y):
    size, hood = len(D), cases.neighbourhood
    apart = D + np.diag(np.full(size, np.inf))
    near, lengths = hood.graph(5)
    assert np.array_equal(near, np.argsort(apart, axis=1, kind="stable")[:, :5])
    assert np.array_equal(lengths, np.sort(apart, axis=1)[:, :5])
    to_enemies = np.where(y[:, None] != y, D, np.inf)
    enemy, radius = hood.enemies()
    assert np.array_equal(radius, to_enemies.min(axis=1))
    assert np.array_equal(enemy, np.where(np.isinf(radius), -1, to_enemies.argmin(axis=1)))
    inside = apart < radius[:, None]
    sizes, holders = hood.local_set_counts()
    assert np.array_equal(sizes, inside.sum(axis=1))
    assert np.array_equal(holders, inside.sum(axis=0))
    streamed = np.zeros_like(inside)
    for queries, stored, block in hood.local_sets():
        streamed[np.ix_(queries, stored)] = block
    assert np.array_equal(streamed, inside)


@pytest.mark.parametrize("metric", ["heom", "gower", "manhattan"])
@pytest.mark.parametrize("kind", plain.KINDS)
def test_neighbours_enemies_and_local_sets_are_exact(engine, kind, metric):
    X, y = plain.awkward(kind, 900)
    cases, D = CaseBase(X, y, metric), plain.distances(X, metric)
    check_against(cases, D, y)
    assert np.array_equal(cases.neighbourhood.distances(np.arange(900), np.arange(900)), D)
    kept = np.random.default_rng(1).random(900) < 0.35
    check_against(cases.subset(kept), D[np.ix_(kept, kept)], y[kept])


@pytest.mark.parametrize("kind", plain.KINDS)
def test_many_tiles_on_threads(kind):
    X, y = plain.awkward(kind, 2500, seed=3)
    check_against(CaseBase(X, y), plain.distances(X), y)


@pytest.mark.parametrize("kind", ["continuous", "mixed", "missing"])
def test_hvdm_and_weights(engine, kind):
    X, y = plain.awkward(kind, 600)
    weights = np.array([2, 0, 0.5, 1, 3][: X.shape[1]])
    for metric in ("hvdm", "heom", "gower"):
        cases = CaseBase(X, y, metric, weights=weights)
        D = cases.neighbourhood.distances(np.arange(600), np.arange(600))
        assert np.allclose(D, plain.distances(X, metric, y=y, weights=weights))
        check_against(cases, D, y)


def test_cosine(engine):
    X, y = plain.awkward("continuous", 600)
    X.iloc[0] = 0
    cases = CaseBase(X, y, "cosine")
    D = cases.neighbourhood.distances(np.arange(600), np.arange(600))
    assert np.allclose(D[1:, 1:], cdist(X[1:], X[1:], "cosine"))
    assert np.allclose(D[0, 1:], 1)
    check_against(cases, D, y)


@pytest.mark.parametrize("outlier", [1e9, 1e140])
def test_gaps_far_below_float32_are_still_ordered(engine, outlier):
    X, y = plain.awkward("continuous", 600)
    X = 1 + X * 1e-9
    X.iloc[0] = -outlier
    check_against(CaseBase(X, y), plain.distances(X), y)


@pytest.mark.parametrize("kind", plain.KINDS)
def test_spanning_tree(engine, kind):
    X, y = plain.awkward(kind, 400)
    hood, D = CaseBase(X, y).neighbourhood, plain.distances(X)
    tree = hood.spanning_tree()
    assert set(zip(tree.first, tree.second, strict=True)) == plain.kruskal(D)
    order = np.random.default_rng(0).permutation(400)
    tree = hood.spanning_tree(order)
    expected = {frozenset(order[[a, b]]) for a, b in plain.kruskal(D[np.ix_(order, order)])}
    assert set(map(frozenset, zip(tree.first, tree.second, strict=True))) == expected


@pytest.mark.parametrize("kind", ["continuous", "mixed", "missing"])
@pytest.mark.parametrize("metric", ["heom", "gower"])
def test_held_out_cases_do_not_shape_the_metric(engine, kind, metric):
    X, y = plain.awkward(kind, 700)
    X.iloc[650:, 0] *= 40
    split = Split.of(CaseBase(X, y, metric), np.arange(600), np.arange(600, 700))
    D = plain.distances(X[:600], metric, X[600:])
    near = np.argsort(D, axis=1, kind="stable")[:, :3]
    predicted = split.base.classes[
        split.base.predictions(split.base.retrieve_values(split.queries, 3)[0]).astype(int)
    ]
    assert list(predicted) == [plain.vote(y, row) for row in near]
    assert np.array_equal(split.base.retrieve(X[600:], 3)[0], near)


def test_numeric_targets_are_enemies_past_the_tolerance(engine):
    X, _ = plain.awkward("continuous", 700)
    y = X["a"].to_numpy() ** 2
    radius = CaseBase(X, y, task="regression", tolerance=0.7).neighbourhood.enemies()[1]
    D = np.where(np.abs(y[:, None] - y) > 0.7, plain.distances(X), np.inf)
    assert np.array_equal(radius, D.min(axis=1))


def test_memory_is_far_below_a_full_matrix():
    X, y = plain.awkward("blobs", 12_000)
    CaseBase(X[:2000], y[:2000]).neighbourhood.local_set_counts()
    tracemalloc.start()
    with limit_threads(2):
        CaseBase(X, y).neighbourhood.local_set_counts()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000**2 / 2  # Half a byte for each pair.


def _graph():
    return CaseBase(*plain.awkward("grid", 3000)).neighbours(3)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_same_graph_on_one_thread_and_after_a_fork():
    expected = _graph()
    with limit_threads(1):
        assert np.array_equal(_graph(), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply(_graph), expected)


def test_local_sets_when_a_whole_tile_lacks_an_attribute():
    X, y = plain.awkward("blobs", 1500)
    X.loc[y == 0, "b"] = np.nan
    radii, D = np.full(1500, 0.02), plain.distances(X)
    found = np.zeros(D.shape, dtype=bool)
    for rows, columns, inside in CaseBase(X, y).neighbourhood.within(np.arange(1500), radii):
        found[np.ix_(rows, columns)] = inside
    assert (found == ((D < 0.02) & ~np.eye(1500, dtype=bool))).all()


@pytest.mark.parametrize("kind", ["continuous", "binary", "copies", "outlier", "far from zero"])
@pytest.mark.parametrize("metric", ["heom", "cosine"])
def test_matrix_products_find_just_what_the_tiles_do(kind, metric):
    random = np.random.default_rng(0)
    X = random.normal(size=(1700, 60))
    X = {
        "binary": X > 1,
        "copies": X[random.integers(50, size=1700)],
        "outlier": np.vstack([X[1:], 1e6 * X[:1]]),
        "far from zero": X + 1e4,
    }.get(kind, X) * 1.0
    space = CaseBase(X, np.arange(1700) % 3, metric).neighbourhood.space
    tiles, everyone = TileIndex(space.points, space.rule, space.form), np.arange(1700)
    assert isinstance(space._index, ProductIndex)
    for queries, among, k, keys in [
        (everyone, everyone, 5, None),
        (everyone[::3], everyone[100:], 1, everyone % 3 * 1.0),
        (everyone[:40], everyone[:6], 9, None),
    ]:
        np.testing.assert_equal(
            space.nearest(queries, among, k, keys), tiles.nearest(queries, among, k, keys, 0)
        )


@pytest.mark.parametrize("kind", plain.KINDS)
@pytest.mark.parametrize("metric", ["heom", "manhattan", "gower", "hvdm"])
def test_rough_distances_are_near_the_true_ones(kind, metric):
    X, y = plain.awkward(kind, 80)
    X = X.assign(**{f"more{n}": np.arange(80.0) % (n + 2) for n in range(10)})
    cases, first, second = CaseBase(X, y, metric), np.arange(30), np.arange(30, 80)
    rough = cases.fitted_metric.space(cases.values).rough_distances(first, second)
    np.testing.assert_allclose(rough.T, plain.distances(X, metric, y=y)[30:, :30], atol=2e-3)


def test_a_search_in_blocks_gives_the_same_neighbours(monkeypatch):
    X, y = plain.awkward("duplicates", 500)
    whole = CaseBase(X, y).retrieve(X[:90], 7)
    monkeypatch.setattr("cbr.cases.casebase._MOST_CELLS_TO_KEEP_ENCODED", 0)
    monkeypatch.setattr("cbr.similarity.fitted._CELLS_AT_ONCE", 200)
    np.testing.assert_equal(CaseBase(X, y).retrieve(X[:90], 7), whole)


@pytest.mark.parametrize("metric", ["heom", "hvdm", "cosine"])
def test_tiny_units_change_no_neighbour(metric):
    X, y = plain.awkward("continuous", 100)
    usual, tiny = (CaseBase(X * unit, y, metric).neighbours(3) for unit in (1, 1e-200))
    np.testing.assert_equal(tiny, usual)
