"""CHC: elitist breeding between unlike parents, with restarts."""

import numpy as np

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import whole_number
from cbr.solutions import CLASSIFICATION
from maintenance.editor import Voting, parameters
from maintenance.editors.genetic.fitness import fitness_of, problem_of
from maintenance.editors.limits import MOST_CASES_FOR_A_MATRIX, Limited

_ON_IN_CROSSOVER = 0.25  # The chance that a child takes a case that it is offered.
_REDRAWN = 0.35
_ON_IN_RESTART = 0.05  # The chance that a redrawn case is kept.


@parameters
class CHC(Limited, Voting):
    """Breed subsets for accuracy and deletion, mating only those that differ enough.

    Fitness is the mean of the leave-one-out accuracy and the share deleted; where cases have
    groups, a case's whole group is left out. The first population counts towards the
    ``evaluations``, each of which takes O(n k) for each kept case.
    """

    source = "Cano, Herrera & Lozano 2003"
    tasks = (CLASSIFICATION,)
    concepts = ("redundancy", "vote", "random", "optimisation", "iterated")
    most_cases = MOST_CASES_FOR_A_MATRIX

    population: int = 50
    evaluations: int = 10_000
    random_state: int | None = 0

    def select(self, cases: CaseBase) -> Mask:
        self.check_size(cases)
        count = whole_number("population", self.population, 2)
        budget = whole_number("evaluations", self.evaluations)
        problem, rng = problem_of(cases, self.k), np.random.default_rng(self.random_state)
        masks = rng.random((count, len(cases))) < 0.5
        fitness, spent, threshold = fitness_of(problem, masks), count, len(cases) // 4
        while spent < budget:
            children = _children(masks, threshold, rng)
            spent += len(children)
            survivors = np.arange(count)
            if len(children):
                fitness = np.append(fitness, fitness_of(problem, children))
                survivors = _fittest(fitness, count)
                masks, fitness = np.vstack([masks, children])[survivors], fitness[survivors]
            if survivors.max() < count:  # No child survived.
                threshold -= 1
            if threshold < 0:
                masks = _restarted(masks[fitness.argmax()], count, rng)
                fitness, spent = fitness_of(problem, masks), spent + count - 1
                threshold = int(_REDRAWN * (1 - _REDRAWN) * len(cases))
        return masks[fitness.argmax()]


def _fittest(fitness: Ints, count: int) -> Ints:
    """Return the best positions. A tie goes to the parent, or copies would stave off a restart."""
    return np.argsort(-fitness, kind="stable")[:count]


def _children(masks: Mask, threshold: int, rng: np.random.Generator) -> Mask:
    """Pair the masks at random. Those that differ enough swap half of their differences."""
    pairs = masks[rng.permutation(len(masks))[: len(masks) // 2 * 2].reshape(2, -1)]
    differing = pairs[0] != pairs[1]
    mating = np.count_nonzero(differing, axis=1) // 2 > threshold
    children = pairs[:, mating]
    pair, case = np.nonzero(differing[mating])
    swapped = rng.random(len(pair)) < 0.5
    pair, case = pair[swapped], case[swapped]
    children[:, pair, case] = ~children[:, pair, case] & (rng.random(len(pair)) < _ON_IN_CROSSOVER)
    return children.reshape(-1, masks.shape[1])


def _restarted(best: Mask, count: int, rng: np.random.Generator) -> Mask:
    """Return the best mask, and copies of it with some of their cases drawn again."""
    redrawn = rng.random((count, len(best))) < _REDRAWN
    redrawn[0] = False
    return np.where(redrawn, rng.random(redrawn.shape) < _ON_IN_RESTART, best)
