"""Copies of a record, rows that only coincide, and near-copies."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import metacbr
from cbr.cases.casebase import CaseBase
from cbr.checks.copies import copies, default_within, identical, near_copies, near_duplicates
from cbr.errors import InputError

FOUR_TIMES = np.tile(np.arange(200), 4)


def records(kind, size=200, seed=0):
    random = np.random.default_rng(seed)
    numbers = pd.DataFrame(random.normal(size=(size, 6))).add_prefix("x")
    words = pd.DataFrame(random.choice(list("abcd"), (size, 12))).add_prefix("w")
    mixed = numbers.iloc[:, :3].join(words.iloc[:, :3])
    gappy = numbers.mask(random.random(numbers.shape) < 0.1)
    return {"numeric": numbers, "nominal": words, "mixed": mixed, "gappy": gappy}[kind]


def base(X, **options):
    """Return cases with random labels, so that copies conflict."""
    return CaseBase(X, np.random.default_rng(1).integers(0, 3, len(X)), **options)


def jittered(frame, noise=0.01):
    numbers = frame.select_dtypes("number")
    moved = numbers + noise * np.random.default_rng(2).normal(size=numbers.shape)
    return frame.assign(**moved)


def stored_again(kind, rows=FOUR_TIMES):
    return records(kind).iloc[rows].reset_index(drop=True)


def joined(groups):
    return len(groups) - len(set(groups))


@pytest.mark.parametrize("kind", ["numeric", "nominal", "mixed", "gappy"])
@pytest.mark.parametrize("rows", [FOUR_TIMES, np.r_[0:200, 0:20, 0:20]], ids=["all", "some"])
def test_copies_share_a_number(kind, rows):
    cases = base(stored_again(kind, rows))
    assert np.array_equal(copies(cases), rows)
    assert np.array_equal(near_copies(cases), rows)


def test_copies_are_found_among_a_dozen_yes_or_no_columns():
    X = np.random.default_rng(0).random((200, 12))[FOUR_TIMES] < 0.5
    assert np.array_equal(copies(base(X)), identical(base(X)))


def coarse_tables():
    random = np.random.default_rng(0)
    few = random.integers(0, [4, 2, 2], (2000, 3))
    yield "three attributes", few
    yield "derived attributes", np.column_stack([few, np.eye(4)[few[:, 0]], 7.5 * few[:, 0]])
    yield "a grid", random.integers(0, 3, (600, 6))
    yield "rounded numbers", random.normal(size=(2000, 2)).round(1)
    yield "rare events", random.random((1000, 15)) < 0.05
    yield "dependent votes", (random.random((500, 16)) < 0.08) ^ (random.random((500, 1)) < 0.5)


@pytest.mark.parametrize("X", [pytest.param(X, id=name) for name, X in coarse_tables()])
def test_independent_rows_that_coincide_are_not_copies(X):
    cases = base(X.astype(float))
    assert joined(identical(cases)) > 100
    assert joined(near_copies(cases)) == 0


def test_a_very_common_row_is_not_a_copy_but_an_oversampled_one_is():
    X = records("numeric").to_numpy()
    assert joined(copies(base(np.vstack([X, np.zeros((80, 6))])))) == 0
    oversampled = np.r_[0:200, np.repeat(np.arange(8), 25)]
    assert np.array_equal(copies(base(X[oversampled])), oversampled)


def test_identical_rows_are_those_of_a_plain_comparison():
    X = np.random.default_rng(0).choice(
        [0.0, -0.0, 1.0, np.nan], (300, 70), p=[0.5, 0.48, 0.01, 0.01]
    )
    rows = [tuple(row) for row in np.nan_to_num(X, nan=9)]
    assert list(identical(base(X))) == [rows.index(row) for row in rows]


def test_cases_with_only_distances():
    X = records("numeric").to_numpy()[FOUR_TIMES]
    assert np.array_equal(copies(base(cdist(X, X), metric="precomputed")), FOUR_TIMES)
    X = X + 0.01 * np.random.default_rng(0).normal(size=X.shape)
    assert np.array_equal(near_copies(base(cdist(X, X), metric="precomputed")), FOUR_TIMES)
    X = np.random.default_rng(0).integers(0, 3, (400, 5))
    assert joined(near_copies(base(cdist(X, X, "hamming"), metric="precomputed"))) == 0


@pytest.mark.parametrize("metric", ["heom", "gower", "manhattan", "hvdm"])
@pytest.mark.parametrize("kind", ["numeric", "mixed"])
def test_jittered_copies_are_near_copies(kind, metric):
    cases = base(jittered(stored_again(kind)), metric=metric)
    assert joined(copies(cases)) == 0
    assert np.array_equal(near_copies(cases), FOUR_TIMES)
    assert np.array_equal(near_duplicates(cases, default_within(cases)), FOUR_TIMES)


def test_gaps_do_not_hide_near_copies():
    assert np.array_equal(near_copies(base(jittered(stored_again("gappy")))), FOUR_TIMES)


def test_records_that_were_rounded_differently_are_near_copies():
    X = pd.concat([records("numeric").round(digits) for digits in (1, 2, 2, 6)])
    assert np.array_equal(near_copies(base(X)), FOUR_TIMES)


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("words", [0, 4])
@pytest.mark.parametrize("metric", ["heom", "gower"])
def test_dense_honest_data_has_next_to_no_near_copies(width, words, metric):
    X = records("numeric", 2000).iloc[:, :width].join(records("nominal", 2000).iloc[:, :words])
    cases = base(X, metric=metric)
    assert joined(near_duplicates(cases, default_within(cases))) <= 10
    assert joined(near_copies(cases)) <= 10


def test_paraphrases_share_a_fold_unless_they_chain():
    random = np.random.default_rng(0)
    topics = random.normal(size=(300, 64))
    angles = np.linspace(0, 3, 40)[:, None]
    arc = np.cos(angles) * random.normal(size=64) + np.sin(angles) * random.normal(size=64)
    X = np.vstack([topics, topics[:10] + 0.1 * random.normal(size=(10, 64)), arc])
    cases = base(X, metric="cosine")
    assert default_within(cases) == 0.02
    assert list(near_copies(cases)) == [*range(300), *range(10), *range(310, 350)]
    assert set(near_duplicates(cases, 0.02)[310:]) == {310}
    assert default_within(base(topics[:, :3], metric="cosine")) < 1e-4


@pytest.mark.parametrize("size", [300, 1200])
@pytest.mark.parametrize("within", [0, 0.05, 0.125])
def test_near_duplicates_are_the_components_of_all_close_pairs(size, within):
    cases = base(np.random.default_rng(0).integers(0, 17, (size, 3)), metric="manhattan")
    everyone = np.arange(size)
    _, plain = connected_components(cases.distances(everyone, everyone) <= within)
    assert np.array_equal(pd.factorize(near_duplicates(cases, within))[0], pd.factorize(plain)[0])


@pytest.mark.parametrize("within", [-1, np.nan, np.inf, "0.1", None, True])
def test_a_bad_distance_is_refused(within):
    with pytest.raises(InputError, match="at least 0"):
        near_duplicates(base(records("numeric")), within)


@pytest.mark.parametrize("find", [copies, near_copies])
def test_the_order_of_the_rows_does_not_matter(find):
    some = jittered(stored_again("mixed", np.r_[0:200, 0:60, 0:60]), 0.03).round(1)
    order = np.random.default_rng(0).permutation(len(some))
    groups, reordered = find(base(some)), find(base(some.iloc[order]))
    assert joined(groups) > 10
    assert np.array_equal(pd.factorize(groups[order])[0], pd.factorize(reordered)[0])


@pytest.mark.parametrize("kind", ["numeric", "mixed", "gappy"])
def test_a_large_case_base_has_its_copies_and_near_copies_found(kind):
    rows = np.tile(np.arange(5100), 4)
    X = records(kind, 5100).iloc[rows].reset_index(drop=True)
    cases = base(X)
    assert np.array_equal(near_copies(cases), rows)
    assert "neighbourhood" not in vars(cases)
    cases = base(jittered(X, 0.002))
    assert np.mean(near_copies(cases) == rows) > 0.999
    if kind == "numeric":
        assert np.array_equal(near_duplicates(cases, default_within(cases)), rows)


def test_a_few_paraphrases_are_found_among_many_embeddings():
    random = np.random.default_rng(0)
    topics = random.normal(size=(20_000, 64))
    X = np.vstack([topics, topics[:200] + 0.1 * random.normal(size=(200, 64))])
    assert list(near_copies(base(X, metric="cosine"))) == [*range(20_000), *range(200)]


@pytest.mark.parametrize("kind", ["numeric", "nominal", "mixed", "gappy"])
def test_a_large_case_base_without_near_copies_is_only_sampled(kind, monkeypatch):
    monkeypatch.delattr("cbr.checks.copies.near.lists_in_cells")
    assert joined(near_copies(base(records(kind, 21_000)))) == 0


@pytest.mark.parametrize("X", [[[1.0]], [[1.0], [1.0]], [[np.nan]] * 30, [[0.0], [1.0]]])
@pytest.mark.filterwarnings("error")
def test_the_smallest_case_bases_have_no_copies(X):
    assert joined(near_copies(base(X))) == 0
    assert default_within(base(X)) == 0


@pytest.mark.parametrize("name", ["titanic", "monks-1", "hayes-roth", "haberman", "solar-flare"])
def test_coarse_public_sets_have_no_copies(shared_data, name):
    cases = metacbr.read(next((shared_data / "classification").glob(f"{name}.*")))
    assert joined(identical(cases)) > 0
    assert joined(near_copies(cases)) == 0
