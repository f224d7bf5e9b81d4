"""``faithful``, the class shares that it holds with ``compact``, and the hook that both use."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1

import metacbr
from cbr.cases.split import Split
from cbr.reasoners.plain import PlainReasoner
from maintenance.editors.faithful import costs
from maintenance.editors.faithful.editor import askers_of
from tests import plain


def random_votes(seed, k, numeric, cases=12, queries=30):
    random = np.random.default_rng(seed)
    indices = np.array([random.permutation(cases)[: k + 4] for _ in range(queries)])
    classes = np.zeros(cases, np.int64) if numeric else random.integers(3, size=cases)
    merits, truths = random.random((2, queries, cases if numeric else 3))
    columns = indices if numeric else classes[indices]
    return costs.Votes(
        indices=indices,
        weights=random.choice([1.0, 1.0, 0.5], indices.shape),
        merits=np.take_along_axis(merits, columns, axis=1),
        truths=np.take_along_axis(truths, columns, axis=1),
        in_reach=np.full(queries, k + 9),
        if_turned_away=np.zeros(queries),
        stakes=np.zeros((queries, k)),
        importance=random.random(queries),
        score_importance=random.random(queries),
        classes=classes,
        worth=np.zeros(cases),
        tally=np.zeros(3),
        numeric=numeric,
    )


def plain_cost(votes, absent):
    """The queries' summed cost without some cases, from the definition."""
    total = 0
    for query, listed in enumerate(votes.indices):
        places = [at for at, case in enumerate(listed) if case not in absent]
        places = places[: votes.stakes.shape[1]]
        weights = votes.weights[query, places] / votes.weights[query, places].sum()
        mean = weights @ votes.truths[query, places]
        if votes.numeric:
            total += votes.score_importance[query] * mean**2
            continue
        labels = votes.classes[listed[places]]
        shares = np.bincount(labels, weights, 3)
        merit = dict(zip(labels, votes.merits[query, places], strict=True))
        winners = np.flatnonzero(np.isclose(shares, shares.max()))
        total += votes.score_importance[query] * (shares @ shares - 2 * mean)
        total -= votes.importance[query] * np.mean([merit[each] for each in winners])
    return total


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("k", [1, 3, 4])
def test_a_cases_worth_is_what_its_loss_would_cost(k, numeric):
    for seed in range(3):
        votes, untouched = random_votes(seed, k, numeric), random_votes(seed, k, numeric)
        costs.place_all_stakes(votes)
        gone, going = np.zeros(12, bool), np.array([5, 0, 9])
        costs.delete_cheap(votes, *askers_of(votes.indices, 12), going, np.inf, np.full(3, 9), gone)
        now = plain_cost(untouched, set(going))
        expected = [plain_cost(untouched, {*going, case}) - now for case in range(12)]
        assert votes.worth == pytest.approx(expected, abs=1e-9)
        assert list(np.flatnonzero(gone)) == sorted(going)


def test_smaller_sets_lie_within_larger_ones():
    X, y = plain.awkward("missing", 120)
    kept = [metacbr.get_editor("faithful", keep=size).fit(X, y).sample_indices_ for size in (9, 50)]
    assert list(map(len, kept)) == [9, 50]
    assert set(kept[0]) < set(kept[1])


def sparse_and_wide():
    random, y = np.random.default_rng(0), np.arange(900) % 2
    chances = np.where(np.arange(400) % 2 == y[:, None], 0.03, 0.01)
    chances[:, :10] *= 10
    return metacbr.CaseBase(random.poisson(chances) * random.random((900, 400)), y)


def by_a_matrix():
    X, y = make_classification(900, 5, class_sep=1.5, random_state=0)
    return metacbr.CaseBase(np.linalg.norm(X[:, None] - X, axis=2), y, "precomputed")


@pytest.mark.parametrize(
    "make",
    [
        sparse_and_wide,
        by_a_matrix,
        lambda: metacbr.CaseBase(*make_classification(900, 30, random_state=0), "cosine"),
        lambda: metacbr.CaseBase(*make_friedman1(900, 5, random_state=0), task="regression"),
    ],
    ids=["sparse and wide", "a matrix", "vectors", "numbers"],
)
def test_it_beats_random_sets_of_its_size(make):
    split = Split.of(make(), np.arange(450), np.arange(450, 900))

    def loss(kept):
        return PlainReasoner().answers(split, np.isin(np.arange(450), kept)).losses.mean()

    kept = metacbr.maintain(split.base, "faithful(keep=70)", tries=0).kept
    drawn = [np.random.default_rng(seed).permutation(450)[:70] for seed in range(9)]
    assert loss(kept) < np.median(list(map(loss, drawn)))


@pytest.mark.parametrize("editor", ["compact(fair=True)", "faithful"])
def test_a_small_class_stays_the_answer_about_as_often(editor):
    X, y = make_classification(3000, 8, weights=[0.85], class_sep=0.4, flip_y=0.1, random_state=3)

    def share(kept):
        return metacbr.KNNClassifier().fit(X[kept], y[kept]).predict(X[1000:]).mean()

    def mean_share(name):
        editors = [metacbr.get_editor(name, keep=size) for size in (15, 20, 30, 40, 60)]
        return np.mean([share(each.fit(X[:1000], y[:1000]).sample_indices_) for each in editors])

    fair, usual = mean_share(editor), mean_share("compact")
    assert usual < 0.7 * share(np.arange(1000)) < fair < 1.7 * share(np.arange(1000))


CASES = metacbr.CaseBase(*make_classification(240, 6, weights=[0.7], random_state=1))


def test_a_subclass_of_compact_loses_nothing():
    class Same(type(metacbr.get_editor("compact"))):
        pass

    options = {"k": 5, "pin": [0, 1], "class_weight": {1: 3}, "keep": 20}
    ours, theirs = (metacbr.maintain(CASES, each, **options) for each in ("compact", Same()))
    assert list(ours.kept) == list(theirs.kept)


def test_a_subclass_with_its_own_select_is_obeyed():
    class WithTheFirst(type(metacbr.get_editor("compact"))):
        def select(self, cases):
            return super().select(cases) | (cases.rows < 30)

    assert set(range(30)) < set(metacbr.maintain(CASES, WithTheFirst()).kept)


def test_a_plug_in_sees_the_run():
    seen = []

    class Looking(metacbr.Editor):
        def select_in(self, cases, context):
            pinned = list(cases.rows[context.guards.pinned])
            seen.append((context.reasoner.k, pinned, np.ptp(context.importance)))
            return np.arange(len(cases)) < 100

    metacbr.maintain(CASES, Looking(), k=5, pin=[7], class_weight={1: 3})
    assert seen[0] == (5, [7], 2)


def test_a_plug_in_offers_every_size_from_one_search():
    searches = []

    @metacbr.register_editor("first")
    class First(metacbr.SizedEditor):
        def __init__(self, keep=None):
            self.keep = keep

        def kept_sets(self, cases, context):
            searches.append(cases.rows.tobytes())
            return lambda size: np.arange(len(cases)) < (size or len(cases) // 2)

    metacbr.check_editor(First)
    searches.clear()
    result = metacbr.maintain(CASES, "first", max_loss=0)
    assert len(set(result.trials["deleted"].round())) > 3
    assert len(searches) == len(set(searches))
