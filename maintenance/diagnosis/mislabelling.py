"""How likely each label is to be wrong, by a model of the classes and of the errors together.

A case's true class is a softmax of weighted evidence (``class_evidence``). With some probability
its label then went wrong, in one of three ways (``label_errors``). The weights, that probability
and the mix of the ways are fitted to the labels as given, so that a hard problem is not mistaken
for a noisy one. Each round raises that probability for the classes that seemed to lose many.

A softmax has thin tails, so it would take every case that lies deep inside another class for an
error. But classes that overlap where they meet also do so further out. Each class therefore has
*strays*, in proportion to its overlap, which may lie anywhere and are labelled rightly.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax

from cbr.arrays import Floats, Ints
from cbr.cases.casebase import CaseBase
from maintenance.diagnosis.class_evidence import ClassEvidence
from maintenance.diagnosis.label_errors import USUAL_MIX, Suspicions, proneness, ways_to_err
from maintenance.diagnosis.second_opinions import second_opinions

_ROUNDS = 3
# These were set on every other family of data sets, as docs/results/audit.md describes.
_USUAL_NOISE = 0.11  # The share of wrong labels at the centre of the prior.
_MOST_NOISE_IN_REST = 0.7  # The same at most, as a share of the cases outside the largest class.
_FIRMNESS_OF_NOISE, _FIRMNESS_OF_MIX = 5.0, 1.5  # The precisions of their log odds.
_STRAYS = 0.2  # Of the cases of a class that overlap others, the share that may lie anywhere.
_MOST_DISTRUST = 0.9  # A neighbour whose label is surely wrong loses this share of its vote.
_SMALL = 0.5  # A class below this share of the mean size gets the benefit of the doubt.
_DISCOUNT_OF_SIZE = 0.25  # The power of two classes' ratio that is taken off a doubt's odds.
_LEAST_CUT_OFF = 0.2
_MOST_TO_FIT, _MOST_CELLS = 4000, 500_000
_TOLERANCE = 1e-6


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What the model is told about some cases. The last two axes are case and true class."""

    labels: Ints
    evidence: Floats  # By kind.
    ways: Floats  # The probability of the label, by way to err.
    proneness: Floats

    @property
    def own(self) -> tuple[Ints, Ints]:
        """The cells in which the true class is the label."""
        return np.arange(len(self.labels)), self.labels


@dataclass(frozen=True, kw_only=True)
class LabelModel:
    """The weight of each kind of evidence, the share of wrong labels, and of each way to err."""

    weights: Floats
    noise: float
    mix: Floats
    strays: Floats  # By class, as a share of all the cases.

    def appearance(self, terms: Terms) -> Floats:
        """Return the probability of each true class, by case, if the case is no stray."""
        return softmax(np.tensordot(self.weights, terms.evidence, 1), axis=1)

    def truth(self, terms: Terms) -> Floats:
        """Return the probability of each true class, by case, before the label is seen."""
        return (1 - self.strays.sum()) * self.appearance(terms) + self.strays

    def overlap(self, terms: Terms) -> Floats:
        """Return, by class, the share of all the cases that are of it and appear as another."""
        appearance = self.appearance(terms)
        return np.mean(appearance * (1 - appearance), axis=0)

    def rates(self, terms: Terms) -> Floats:
        """Return the probability of a wrong label, by case and true class."""
        odds = terms.proneness * self.noise / (1 - self.noise)
        return odds / (1 + odds)

    def label_given_truth(self, terms: Terms) -> Floats:
        """Return the probability of each case's label, by true class."""
        rates = self.rates(terms)
        chances = rates * np.tensordot(self.mix, terms.ways, 1)
        chances[terms.own] = 1 - rates[terms.own]
        return chances


def label_scores(cases: CaseBase, seed: int) -> tuple[Floats, Suspicions]:
    """Return a score for each label, and what the case may be instead.

    The score is the probability that the label is wrong, lowered for small classes. O(n (k + m))
    for m classes, given the graph and the second opinions. The cases should be shuffled.
    """
    evidence = ClassEvidence(cases, second_opinions(cases, seed))
    size, labels = len(cases), cases.codes
    count = -(-size * len(cases.classes) // _MOST_CELLS)
    blocks = np.array_split(np.arange(size), min(size, count))
    sample = blocks[0][:_MOST_TO_FIT]

    def terms_of(block: Ints, trust: Floats, suspicions: Suspicions) -> Terms:
        return Terms(
            labels=labels[block],
            evidence=evidence.of(block, trust),
            ways=ways_to_err(suspicions, block, evidence.resemblance(block, trust)),
            proneness=proneness(suspicions, block),
        )

    def judge(model: LabelModel, trust: Floats, before: Suspicions) -> tuple[Floats, Suspicions]:
        scores, suggested, chances = np.empty(size), np.empty_like(labels), np.empty(size)
        for block in blocks:
            terms = terms_of(block, trust, before)
            joint = model.truth(terms) * model.label_given_truth(terms)
            posterior = joint / joint.sum(axis=1, keepdims=True)
            right = posterior[terms.own]
            posterior[terms.own] = -1
            suggested[block], chances[block] = posterior.argmax(axis=1), posterior.max(axis=1)
            wrong = (1 - right) * _blame(cases.class_sizes, labels[block], suggested[block])
            scores[block] = wrong / (wrong + right)
        return scores, Suspicions(labels=labels, suggested=suggested, chances=chances)

    # Otherwise the expected errors of a large class could account for the whole of a small one.
    noise = min(_USUAL_NOISE, _MOST_NOISE_IN_REST * (1 - cases.class_sizes.max() / size))
    no_strays = np.zeros(len(cases.classes))
    usual = LabelModel(weights=evidence.usual_weights, noise=noise, mix=USUAL_MIX, strays=no_strays)
    trust = np.ones(size)
    no_suspicions = Suspicions(labels=labels, suggested=labels, chances=np.zeros(size))
    scores, suspicions = judge(usual, trust, no_suspicions)
    for _ in range(_ROUNDS):
        terms = terms_of(sample, trust, suspicions)
        model = fit(terms, usual, evidence.firmness)
        scores, suspicions = judge(model, trust, suspicions)
        trust = 1 - _MOST_DISTRUST * scores
        # Of many classes, each overlaps only a few, so a stray is less likely at any one place.
        strays = _STRAYS * model.overlap(terms) / (len(cases.classes) - 1)
        usual = replace(usual, strays=strays)
    return scores, suspicions


def _blame(sizes: Ints, labels: Ints, suggested: Ints) -> Floats:
    """Return what the odds of each wrong label are multiplied by: 1 at most.

    A small class is poorly known to the evidence, and costs more to lose. Where it overlaps a
    larger one, the odds are against its cases for no reason but the classes' sizes.
    """
    for_rarity = np.minimum(sizes / (_SMALL * sizes.mean()), 1)[labels]
    return for_rarity * np.minimum(sizes[labels] / sizes[suggested], 1) ** _DISCOUNT_OF_SIZE


def fit(terms: Terms, usual: LabelModel, firmness: Floats) -> LabelModel:
    """Return the most probable model, under a normal prior around the usual one."""
    kinds = len(usual.weights)
    centre = np.array([*usual.weights, logit(usual.noise), *np.log(usual.mix)])
    precision = np.array([*firmness, _FIRMNESS_OF_NOISE, *[_FIRMNESS_OF_MIX] * len(usual.mix)])

    def model_of(settings: Floats) -> LabelModel:
        weights, (noise, *mix) = settings[:kinds], settings[kinds:]
        return replace(usual, weights=weights, noise=expit(noise), mix=softmax(mix))

    def cost(settings: Floats) -> tuple[float, Floats]:
        likelihood, slope = log_likelihood(model_of(settings), terms)
        away = settings - centre
        return precision @ away**2 / 2 - likelihood, precision * away - slope

    bounds = [(each - 15, each + 15) for each in centre]  # Nothing underflows within these.
    found = minimize(
        cost, centre, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": _TOLERANCE}
    )
    return model_of(found.x)


def log_likelihood(model: LabelModel, terms: Terms) -> tuple[float, Floats]:
    """Return that of the labels, and its slope by the weights and log odds of noise and mix."""
    truth, rates = model.truth(terms), model.rates(terms)
    appearance, given_truth = model.appearance(terms), model.label_given_truth(terms)
    joint = truth * given_truth
    likelihoods = joint.sum(axis=1, keepdims=True)
    posterior = joint / likelihoods
    no_stray = (1 - model.strays.sum()) * appearance * given_truth / likelihoods
    surprise = no_stray - appearance * no_stray.sum(axis=1, keepdims=True)
    by_weights = np.tensordot(terms.evidence, surprise, 2)
    errors = model.mix * np.tensordot(terms.ways, rates * truth / likelihoods, 2)
    by_noise = errors.sum() - np.sum(posterior * rates)
    by_mix = errors - model.mix * errors.sum()
    return np.log(likelihoods).sum(), np.array([*by_weights, by_noise, *by_mix])


def best_cut_off(scores: Floats) -> float:
    """Return the score to flag from, which gives the highest expected F1."""
    ranked = np.sort(scores)[::-1]
    expected = ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    return max(float(ranked[expected.argmax()]), _LEAST_CUT_OFF)
