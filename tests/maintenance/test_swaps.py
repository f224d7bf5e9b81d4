"""The swap kernels, against their definition."""

import numpy as np
import pytest

from cbr.arrays import mask_of
from cbr.search.space import Space
from maintenance.search import swaps
from maintenance.search.swaps import ENEMIES, FRIENDS, NO_ENEMY, NO_FRIEND, NOBODY

SIZE, SOFTNESS = 40, 0.05
LEAD, MINORITY, PLURALITY = 0.4, 0.7, 0.5
GROUPS = np.arange(SIZE) % 31


def plain_score(distances, targets, members, query, k, numeric):
    others = sorted(
        (each for each in members if GROUPS[each] != GROUPS[query]),
        key=lambda at: distances[at, query],
    )
    if numeric:
        return -((targets[others[:k]].mean() - targets[query]) ** 2)
    depth = (k + 1) // 2
    enemies = [each for each in others if targets[each] != targets[query]]
    to_enemy = [*distances[enemies, query], *[NO_ENEMY] * (depth + 1)]
    friends = [each for each in others if each not in enemies]
    to_friend = [*distances[friends, query], *[NO_FRIEND] * depth]
    margins = np.array(to_enemy[:depth], float) - to_friend[:depth]
    squashed = margins / (SOFTNESS + np.abs(margins))
    if depth == 1:
        return squashed[0]
    win, lead = squashed[-1], squashed[-2]
    if len(set(targets[enemies[:2]])) == 2:
        win += PLURALITY * max(lead - win, 0)
    minority = float(to_enemy[depth]) - float(to_friend[depth - 2])
    return win + LEAD * lead + MINORITY * minority / (SOFTNESS + abs(minority))


@pytest.mark.parametrize(("k", "classes"), [(1, 2), (3, 1), (3, 2), (3, 6), (5, 3), (3, None)])
def test_an_offer_makes_the_swap_that_gains_most(k, classes):
    random, numeric, everyone = np.random.default_rng(k), classes is None, np.arange(SIZE)
    rule = np.repeat([[1], [np.inf], [1], [1]], 2, axis=1)
    distances = Space(random.random((SIZE, 2)), rule, 0).rough_distances(everyone, everyone)
    targets = random.random(SIZE) if numeric else random.integers(classes, size=SIZE).astype(float)
    weights, half, members = random.random(SIZE), (k + 1) // 2, np.arange(10)
    depth = k if numeric else half + (half > 1)
    scoring = swaps.Scoring(
        queries=everyone,
        targets=targets,
        groups=GROUPS,
        weights=weights,
        softness=np.full(SIZE, SOFTNESS),
        half=half,
        depths=(depth, 0 if numeric else half),
        is_averaged=numeric,
        lead_credit=LEAD,
        minority_credit=MINORITY,
        plurality_credit=PLURALITY,
    )

    def total(kept):
        scores = [plain_score(distances, targets, kept, query, k, numeric) for query in everyone]
        return weights @ scores

    swapped = 0
    for case in range(10, 22):
        shape = (SIZE, 2, depth + 2)
        lists = swaps.Lists(np.full(shape, NOBODY, np.int32), np.empty(shape, np.float32))
        lists.distances[:, ENEMIES], lists.distances[:, FRIENDS] = NO_ENEMY, NO_FRIEND
        swaps.enter(scoring, lists, members, everyone, distances[:, members].copy())
        ledger = swaps.Ledger(
            members=members.copy(),
            scores=np.zeros(SIZE),
            falls=np.zeros((SIZE, 2, depth)),
            worth=np.zeros(SIZE),
            pinned=mask_of([0], SIZE),
            classes=np.zeros(SIZE, np.int64),
            spare=np.array([10]),
        )
        swaps.book_all(scoring, lists, ledger)
        swaps.offer(scoring, lists, ledger, np.array([case]), distances[[case]], -np.inf)
        best = max(total([*np.delete(members, slot), case]) for slot in range(1, 10))
        assert total(ledger.members) == pytest.approx(best, abs=1e-4)
        assert weights @ ledger.scores == pytest.approx(best, abs=1e-4)
        worth = [total(ledger.members) - total(np.delete(ledger.members, at)) for at in range(10)]
        assert ledger.worth[ledger.members] == pytest.approx(worth, abs=1e-4)
        swapped += case in ledger.members
        members = ledger.members
    assert swapped == 12
    assert members[0] == 0
