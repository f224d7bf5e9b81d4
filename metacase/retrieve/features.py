"""What a meta-case says about a case base: complexity measures, and cheap landmarks."""

from collections.abc import Callable, Sequence

import numpy as np

from cbr.arrays import Ints, Mask, mask_of
from cbr.casebase import CaseBase
from cbr.competence import Competence
from cbr.ordering import canonical_order, stratified_sample
from cbr.targets import CLASSIFICATION, REGRESSION
from complexity import describe
from maintenance import scoring

# Features are taken from a sample this large at most, which is about the size of a meta-case.
MOST_CASES = 1000
_DRAWS = 3
# The measures that retrieval uses beside the landmarks. They come free with the graph.
RETRIEVAL_MEASURES = {CLASSIFICATION: ("N2", "N3", "C1"), REGRESSION: ("S1", "S3")}


def sample_of(cases: CaseBase, seed: int) -> CaseBase:
    """Return the cases that stand for a case base in retrieval, whatever its order."""
    shuffled = cases.take(canonical_order(cases, seed))
    return shuffled.take(stratified_sample(shuffled, MOST_CASES))


def features_of(
    cases: CaseBase, k: int, seed: int, measures: Sequence[str] | None = None
) -> dict[str, float]:
    """Return the landmarks and the measures, by default those that ``describe`` gives."""
    if len(cases) < 2:
        return {}
    values = describe(cases, measures, seed)["value"]
    return {str(key): float(value) for key, value in values.items()} | landmarks(cases, k, seed)


def landmarks(cases: CaseBase, k: int, seed: int) -> dict[str, float]:
    """Return what a glance at the neighbour graph shows. Accuracies are shares of 1."""
    size, near = len(cases), cases.neighbourhood
    weights = scoring.weights_of(cases.task, cases.targets)
    everyone, random = np.arange(size), np.random.default_rng(seed)

    def accuracy(kept: Ints, depth: int = k) -> float:
        predicted = cases.predictions(near.search(everyone, np.sort(kept), min(depth, size))[0])
        predicted = np.nan_to_num(predicted, nan=cases.targets.mean())
        errors = predicted - cases.targets
        lost = errors**2 if cases.task == REGRESSION else (errors != 0).astype(np.float64)
        return scoring.accuracy(weights, lost) / 100

    def of_a_sample(share: float) -> float:
        count = max(2, round(share * size))
        return float(np.mean([accuracy(random.permutation(size)[:count]) for _ in range(_DRAWS)]))

    solved, whole = cases.solved(k), accuracy(everyone)
    clean = _repeatedly_edited(cases, everyone, lambda part: part.solved(k), 1)
    core = _repeatedly_edited(cases, clean, lambda part: part.solved(k), 2)
    border, rim = (
        _repeatedly_edited(cases, clean, _on_the_border, 1),
        _repeatedly_edited(cases, core, _on_the_border, 2),
    )
    model = Competence(cases, k)
    # A case that nothing solves survives a competence-based editor; the others, by chance.
    survival = 1 / (1 + model.reachability.sizes)
    return {
        "log_cases": float(np.log(size)),
        "log_classes": float(np.log(np.count_nonzero(cases.class_sizes))),
        "largest_class": float(cases.class_sizes.max() / size),
        "accuracy": whole,
        "solved": float(solved.mean()),
        "gain_from_more_neighbours": accuracy(everyone, 3 * k) - whole,
        "gain_from_one_neighbour": accuracy(everyone, 1) - whole,
        "gain_without_noise": accuracy(clean) - whole,
        "gain_on_the_border": accuracy(border) - whole,
        "gain_on_a_third": of_a_sample(1 / 3) - whole,
        "gain_on_a_tenth": of_a_sample(1 / 10) - whole,
        "on_the_border": len(border) / size,
        "in_the_core": len(core) / size,
        "on_the_rim": len(rim) / size,
        "gain_on_the_rim": accuracy(rim) - whole,
        "hard_to_reach": float(survival.mean()),
        "liable": float(np.mean(model.liability.sizes > 0)),
    }


def _repeatedly_edited(
    cases: CaseBase, kept: Ints, stays: Callable[[CaseBase], Mask], rounds: int
) -> Ints:
    for _ in range(rounds):
        left = kept[stays(cases.subset(mask_of(kept, len(cases))))]
        kept = left if len(left) > 1 else kept
    return kept


def _on_the_border(cases: CaseBase) -> Mask:
    reachability, coverage = cases.neighbourhood.local_set_counts()
    return reachability <= coverage
