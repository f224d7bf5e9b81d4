"""How likely each label is to be wrong, by a model of the neighbours and of the noise together.

A case's true class is a softmax of evidence from its neighbours. With some probability its label
was then replaced by another. The weights of the evidence and that probability are fitted to the
labels as given, so that a hard problem is not mistaken for a noisy one. No case is evidence for
its own label.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from cbr.arrays import Floats, Ints
from cbr.casebase import CaseBase

NEIGHBOURS = 32
_REACHES = (1.5, 5.0, 20.0)  # Votes fade by rank, at these three rates.
_USUAL = np.array([0.3, 0.7, 0.7, 1.0, -0.3, -2.6])  # The weights, then the noise's log odds.
_FIRMNESS = np.array([2, 2, 2, 0.3, 2, 40])  # How strongly each is held to its usual value.
_RARITY = 0.5
_DOUBT = 0.03  # The share that a class with no votes is granted.
_MOST_TO_FIT, _MOST_CELLS = 4000, 2_000_000


def label_doubts(cases: CaseBase) -> tuple[Floats, Ints]:
    """Return the probability that each label is wrong, and the likeliest other class.

    O(n (k + m)) for m classes, given the graph. The cases should be shuffled.
    """
    near, lengths = cases.neighbourhood.graph(NEIGHBOURS)
    size, codes = len(cases), cases.codes
    blocks = np.array_split(np.arange(size), -(-size * len(cases.classes) // _MOST_CELLS))
    sample, trust = blocks[0][:_MOST_TO_FIT], np.ones(size)
    # A wrong label could name any class. But a small class is poorly known to its neighbours,
    # and costs more to lose, so it gets the benefit of the doubt.
    sizes = cases.class_sizes
    slips = np.minimum(sizes / sizes.mean(), 1) ** _RARITY / (len(sizes) - 1)
    for _ in range(2):  # The second time, doubtful neighbours count for less.
        weights, noise = _fit(_evidence(cases, near[sample], lengths[sample], trust), codes[sample])
        doubts, others = np.empty(size), np.empty(size, dtype=np.int64)
        for block in blocks:
            truth = softmax(_evidence(cases, near[block], lengths[block], trust) @ weights, axis=1)
            own = np.arange(len(block)), codes[block]
            wrong = noise * (1 - truth[own]) * slips[codes[block]]
            doubts[block] = wrong / (wrong + (1 - noise) * truth[own])
            truth[own] = -1
            others[block] = truth.argmax(axis=1)
        trust = 1 - 0.9 * doubts
    return doubts, others


def _evidence(cases: CaseBase, near: Ints, lengths: Floats, trust: Floats) -> Floats:
    """Return, by case and class: votes at three reaches, nearness, and the class's size."""
    count, classes = len(near), len(cases.classes)
    cells = (np.arange(count)[:, None] * classes + cases.codes[near]).ravel()
    parts = []
    for reach in _REACHES:
        votes = np.exp(-np.arange(near.shape[1]) / reach) * trust[near]
        shares = np.bincount(cells, (votes / votes.sum(axis=1)[:, None]).ravel(), count * classes)
        parts.append(np.log(shares + _DOUBT))
    farthest = np.maximum(lengths[:, -1:], 1e-100)
    nearness = np.zeros(count * classes)
    np.maximum.at(nearness, cells, ((1 - lengths / farthest) * trust[near]).ravel())
    parts += [nearness, np.tile(np.log(np.maximum(cases.class_sizes, 0.5)), count)]
    return np.stack(parts, axis=1).reshape(count, classes, len(parts))


def _fit(evidence: Floats, codes: Ints) -> tuple[Floats, float]:
    """Return the most probable weights, and share of wrong labels."""
    own, others = (np.arange(len(codes)), codes), evidence.shape[1] - 1

    def cost(settings: Floats) -> tuple[float, Floats]:
        truth, noise = softmax(evidence @ settings[:-1], axis=1), expit(settings[-1])
        right = truth[own]
        likelihood = (1 - noise) * right + noise * (1 - right) / others
        pull = evidence[own] - np.einsum("ij,ijk->ik", truth, evidence)
        by_weights = ((1 - noise - noise / others) * right / likelihood) @ pull
        by_noise = noise * (1 - noise) * np.sum(((1 - right) / others - right) / likelihood)
        away = settings - _USUAL
        value = _FIRMNESS @ away**2 / 2 - np.log(likelihood).sum()
        return value, _FIRMNESS * away - np.append(by_weights, by_noise)

    bounds = [(-10, 20)] * (len(_USUAL) - 1) + [(-8, -1)]
    settings = minimize(cost, _USUAL, jac=True, method="L-BFGS-B", bounds=bounds).x
    return settings[:-1], float(expit(settings[-1]))


def best_cut_off(doubts: Floats, least: float = 0.1) -> float:
    """Return the score to flag from, which gives the highest expected F1."""
    ranked = np.sort(doubts)[::-1]
    expected = ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    return max(float(ranked[expected.argmax()]), least)
