import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_friedman1, make_moons

import metacbr
from cbr.arrays import mask_of
from cbr.cases.split import Split
from cbr.reasoners.saved import SavedReasoner
from maintenance.context import Context
from maintenance.editors.compact import search
from maintenance.guarded_editing import guarded_edit
from maintenance.guards import Guards
from maintenance.search import margins
from maintenance.search.distances import Distances
from tests import plain


@pytest.fixture(params=["one problem", "local subproblems"])
def layout(request, monkeypatch):
    if request.param == "local subproblems":
        monkeypatch.setattr(search, "MOST_FOR_ONE_PROBLEM", 0)


def whole_problem(cases, k):
    context = Context(guards=Guards.none(cases), reasoner=SavedReasoner(k=k))
    return search.Search(cases, context)._whole_problem


def plain_score(problem, members):
    """The summed score of the queries under 3-NN, from the definition."""
    total = 0
    for query, truth in enumerate(problem.truth):
        ranked = sorted((problem.distances[m, query], problem.labels[m]) for m in members)
        friends = [d for d, label in ranked if label == truth] + [margins.NO_FRIEND] * 2
        enemies = [(d, label) for d, label in ranked if label != truth and d < margins.NO_ENEMY]
        enemies += [(margins.NO_ENEMY, None)] * 2
        sooner, margin = enemies[0][0] - friends[0], enemies[1][0] - friends[1]
        margin = margin if enemies[0][1] == enemies[1][1] else max(margin, sooner)
        total += margin / (1 + abs(margin)) + problem.credit * sooner / (1 + abs(sooner))
    return total


@pytest.mark.parametrize("kind", ["continuous", "missing", "duplicates"])
def test_the_kernel_gives_a_place_to_the_best_candidate(kind):
    for seed in range(3):
        cases = metacbr.CaseBase(*plain.awkward(kind, 50, seed))
        problem, members = (
            whole_problem(cases, 3),
            np.arange(10),
        )
        margins.improve(problem, members, np.array([0]), np.arange(50), 50, np.full(3, 99))
        best = max(plain_score(problem, [c, *range(1, 10)]) for c in (0, *range(10, 50)))
        assert plain_score(problem, members) == pytest.approx(best, abs=1e-2)


def plain_numeric_gain(problem, members, candidate, k):
    """The squared error that a candidate saves, where it softly displaces the k-th voter."""
    total = 0
    for query, truth in enumerate(problem.truth):
        voters = sorted(
            (m for m in members if m != query), key=lambda m: problem.distances[m, query]
        )
        lead = problem.distances[voters[k - 1], query] - problem.distances[candidate, query]
        before = np.mean(problem.labels[voters[:k]]) - truth
        after = np.mean(problem.labels[[*voters[: k - 1], candidate]]) - truth
        total += np.clip(0.5 + lead / 2, 0, 1) * (before**2 - after**2)
    return total


@pytest.mark.parametrize("k", [1, 3, 4])
@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_gives_a_place_to_the_candidate_that_saves_most_error(k, seed):
    cases = metacbr.CaseBase(*make_friedman1(50, 5, random_state=seed), task="regression")
    problem, members = (
        whole_problem(cases, k),
        np.arange(10),
    )
    margins.improve(problem, members, np.array([0]), np.arange(50), 50, np.full(1, 99))
    gains = {c: plain_numeric_gain(problem, range(1, 10), c, k) for c in (0, *range(10, 50))}
    assert gains[members[0]] == pytest.approx(max(gains.values()), abs=1e-3)


@pytest.mark.parametrize("kind", plain.KINDS)
@pytest.mark.parametrize("k", [1, 3, 6])
def test_any_size_is_met_exactly(layout, kind, k):
    cases = metacbr.CaseBase(*plain.awkward(kind, 150))
    for keep, size in {1: 1, 2: 2, "10%": 15, 100: 100, 149: 149, 500: 150}.items():
        assert metacbr.get_editor("compact", keep=keep, k=k).select(cases).sum() == size


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_it_beats_random_samples_on_held_out_cases(layout, task):
    X, y = make_moons(1600, noise=0.3, random_state=0)
    if task == "regression":
        X, y = make_friedman1(1600, 5, noise=1, random_state=0)
    split = Split.of(metacbr.CaseBase(X, y, task=task), np.arange(800), np.arange(800, 1600))
    samples = [mask_of(np.random.default_rng(n).permutation(800)[:40], 800) for n in range(10)]
    ours = metacbr.get_editor("compact", keep=40).select(split.base)
    assert SavedReasoner(k=3).answers(split, ours).losses.mean() < 0.9 * np.mean(
        [SavedReasoner(k=3).answers(split, s).losses.mean() for s in samples]
    )


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_every_square_of_a_chessboard(layout, seed):
    squares = [(row, column) for row in range(4) for column in range(4)]
    X, square = make_blobs(1200, centers=squares, cluster_std=0.08, random_state=seed)
    colour = (square // 4 + square % 4) % 2
    split = Split.of(metacbr.CaseBase(X, colour), np.arange(600), np.arange(600, 1200))
    kept = metacbr.get_editor("compact").select(split.base)
    assert SavedReasoner(k=3).answers(split, kept).losses.mean() < 0.07
    assert kept.mean() < 0.2


def test_the_frontier_holds_what_each_size_gives_alone(layout):
    X, y = plain.awkward("continuous", 300)
    frontier = metacbr.get_editor("compact").frontier(metacbr.CaseBase(X, y), [60, "5%", 7])
    assert frontier["size"].tolist() == [7, 15, 60]
    for size, kept in zip(frontier["size"], frontier["kept"], strict=True):
        alone = metacbr.get_editor("compact", keep=size).fit(X, y).sample_indices_
        assert alone.tolist() == kept.tolist()


def test_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(search, "MOST_FOR_ONE_PROBLEM", 0)
    results = []
    for threads in (1, 3):
        with metacbr.limit_threads(threads):
            editor = metacbr.get_editor("compact", keep=200).fit(*plain.awkward("mixed", 900))
        results.append(editor.sample_indices_.tolist())
    assert results[0] == results[1]


@pytest.mark.parametrize("name", ["compact", "enn+compact", "compact(keep=3)", "icf", "random"])
@pytest.mark.parametrize("size", [None, 1, 20, 90])
def test_guards_hold_at_every_size(layout, name, size):
    X, y = plain.awkward("continuous", 150)
    y[:4], pinned = [3, 4, 4, 4], mask_of([10, 11, 12], 150)
    cases, floors = metacbr.CaseBase(X, y), np.minimum(2, np.bincount(y))
    edit = guarded_edit(metacbr.get_editor(name), cases, Context(guards=Guards(2, pinned)), size)
    assert (np.bincount(y[edit.kept]) >= floors).all()
    assert edit.kept[pinned].all()
    assert ((edit.steps == "") == edit.kept).all()
    least = np.maximum(floors, np.bincount(y[pinned], minlength=5)).sum()
    assert size is None or edit.kept.sum() == max(size, least)


def test_only_a_final_order_of_ties_is_built_on():
    X = np.array(list(np.ndindex(3, 3, 2, 3, 2)))
    cases = metacbr.CaseBase(X, X[:, 0] == X[:, 1], nominal=range(5))
    shuffled = cases.replace(order_is_final=False)
    assert Distances(cases, cases.neighbourhood).step_between_ties > 0
    assert Distances(shuffled, shuffled.neighbourhood).step_between_ties == 0
