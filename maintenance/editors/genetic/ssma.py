"""SSMA: steady-state breeding, in which a promising child is improved by local search."""

from dataclasses import dataclass

import numpy as np

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import whole_number
from cbr.solutions import CLASSIFICATION
from maintenance.editor import Voting, parameters
from maintenance.editors.genetic.fitness import fitness_of, problem_of, search_locally
from maintenance.editors.limits import MOST_CASES_FOR_A_MATRIX, Limited

_MUTATION = 0.001
_SEARCH_ANYWAY = 1 / 16  # The chance that a child no fitter than the worst is searched from.
_PATIENCE = 10


@parameters
class SSMA(Limited, Voting):
    """Breed subsets for accuracy and deletion, and prune each promising child.

    Fitness is as for CHC. Trying a deletion costs only the share of an evaluation that it
    affects. Unlike in KEEL, a tied vote goes to the nearest neighbour, the two children are
    complements, and pruning leaves at least one case.
    """

    source = "García, Cano & Herrera 2008"
    tasks = (CLASSIFICATION,)
    concepts = ("redundancy", "vote", "random", "optimisation", "iterated", "decremental")
    most_cases = MOST_CASES_FOR_A_MATRIX

    population: int = 30
    evaluations: int = 10_000
    random_state: int | None = 0

    def select(self, cases: CaseBase) -> Mask:
        self.check_size(cases)
        count = whole_number("population", self.population, 2)
        budget = whole_number("evaluations", self.evaluations)
        problem, rng = problem_of(cases, self.k), np.random.default_rng(self.random_state)
        masks = rng.random((count, len(cases))) < 0.5
        fitness, spent, threshold = fitness_of(problem, masks), 0.0, _Threshold()
        while spent < budget:
            order = np.argsort(fitness, kind="stable")
            deleted = len(cases) - int(np.count_nonzero(masks[order[-1]]))
            threshold.follow(solved=fitness[order[-1]] - deleted, deleted=deleted, rng=rng)
            children = _children(masks[_parents(fitness, rng)], rng)
            worst = fitness[order[0]]
            spent += len(children)
            for child, score, rival in zip(
                children, fitness_of(problem, children), order[:2], strict=True
            ):
                if score > worst or rng.random() < _SEARCH_ANYWAY:
                    seed = 1 + int(rng.random() * (2**31 - 2))
                    gain, effort = search_locally(problem, child, threshold.value, seed)
                    score, spent = score + gain, spent + effort
                if score > fitness[rival]:
                    masks[rival], fitness[rival] = child, score
        return masks[fitness.argmax()]


@dataclass
class _Threshold:
    """What a deletion must gain. It rises while accuracy stalls, and falls while deletion does."""

    value: int = 0
    solved: int = 0
    deleted: int = 0
    steps_without_accuracy: int = 0
    steps_without_deletion: int = 0

    def follow(self, *, solved: int, deleted: int, rng: np.random.Generator) -> None:
        """Take note of the best subset at the start of a step."""
        self.steps_without_accuracy = 0 if solved > self.solved else self.steps_without_accuracy + 1
        self.steps_without_deletion = (
            0 if deleted > self.deleted else self.steps_without_deletion + 1
        )
        self.solved, self.deleted = solved, deleted
        should_rise = self.steps_without_accuracy >= _PATIENCE
        should_fall = self.steps_without_deletion >= _PATIENCE
        if should_rise and (not should_fall or rng.random() < 0.5):
            self.value, self.steps_without_accuracy = self.value + 1, 0
        elif should_fall:
            self.value, self.steps_without_deletion = self.value - 1, 0


def _parents(fitness: Ints, rng: np.random.Generator) -> list[int]:
    """Return the winners of two binary tournaments."""
    return [max(rng.permutation(len(fitness))[:2], key=fitness.item) for _ in range(2)]


def _children(parents: Mask, rng: np.random.Generator) -> Mask:
    """Return two children, by uniform crossover and then mutation."""
    swapped = (parents[0] != parents[1]) & (rng.random(parents.shape[1]) < 0.5)
    return parents ^ swapped ^ (rng.random(parents.shape) < _MUTATION)
