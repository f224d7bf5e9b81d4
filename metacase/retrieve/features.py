"""What a meta-case says about a case base: complexity measures, and cheap landmarks."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from cbr.arrays import Floats, Ints, Mask, mask_of
from cbr.cases.casebase import CaseBase
from cbr.cases.split import Split
from cbr.evaluation import scoring
from cbr.evaluation.harm import Harm
from cbr.evaluation.held_out import HeldOut
from cbr.evaluation.ordering import canonical_order, stratified_sample
from cbr.reasoners.reasoning import Answers
from cbr.search.competence import Competence
from cbr.similarity.fitted import Fixed
from cbr.similarity.metrics import heom
from cbr.solutions import CLASSIFICATION, REGRESSION
from complexity import DEFAULTS, describe, list_measures, plug_in_measures
from metacase.objectives.harmless import loss_bound

# Features are taken from a sample this large at most, which is about the size of a meta-case.
MOST_CASES = 1000
_MOST_AT_FULL_SCALE = 20_000
_DRAWS, _MANY = 3, 5
# The measures that are always taken beside the landmarks. They come free with the graph.
RETRIEVAL_MEASURES = {CLASSIFICATION: ("N2", "N3", "C1"), REGRESSION: ("S1", "S3")}
_LINEAR_PROGRAMS = {CLASSIFICATION: ("L1", "L2", "L3"), REGRESSION: ()}
_MOST_WEIGHED, _SLICES = 2000, 8  # Attributes, and the parts that each is cut into.
_LANDMARKS = {
    "log_cases": "the number of cases",
    "log_classes": "the number of classes",
    "largest_class": "the share of the largest class",
    "accuracy": "the accuracy with every case",
    "gain_on_a_third": "the accuracy that a random third of the cases loses",
    "gain_on_a_tenth": "the accuracy that a random tenth of the cases loses",
    "log_smallest_class": "the number of cases in the smallest class",
    "harm_of_a_third": "the harm done by keeping a random third of the cases",
    "harm_of_a_tenth": "the harm done by keeping a random tenth of the cases",
    "harm_of_many_neighbours": "the harm or good done by five times as many neighbours",
    "error_of_a_loss": "how precisely a loss can be measured",
    "log_attributes": "the number of attributes",
    "nominal_share": "the share of attributes that are categories",
    "missing_share": "the share of missing values",
    "relevant_share": "the share of attributes that bear on the target",
    "gain_from_weights": "what weighing the attributes gains",
    "solved": "the share of cases that their neighbours get right",
    "gain_from_more_neighbours": "what more neighbours gain",
    "gain_from_one_neighbour": "what a single neighbour gains",
    "gain_without_noise": "what deleting the outvoted cases gains",
    "on_the_border": "the share of cases near a border",
    "gain_on_the_border": "the accuracy of the cases near a border alone",
    "in_the_core": "the share of cases that are never outvoted",
    "on_the_rim": "the share of cases on the very edge of their class",
    "gain_on_the_rim": "the accuracy of the cases on the very edge alone",
    "hard_to_reach": "how few cases can answer for each case",
    "liable": "the share of cases that cause wrong answers",
}
# These bear most on how far a case base can shrink. They were picked on half of the families of the
# classification sets, and did not help with numbers.
FOR_THE_FORECAST = {
    CLASSIFICATION: (
        "harm_of_a_tenth",
        "harm_of_a_third",
        "harm_of_many_neighbours",
        "error_of_a_loss",
        "log_cases",
        "log_smallest_class",
    ),
    REGRESSION: (),
}


def meaning_of(feature: str, task: str) -> str:
    """Return what a landmark or a measure is, in a few words."""
    return _LANDMARKS.get(feature) or f"{feature} ({list_measures(task)['name'].get(feature)})"


def is_landmark(name: str) -> bool:
    """Say whether a feature is one of ours that is no complexity measure."""
    return name in _LANDMARKS


def cheap_measures(task: str) -> list[str]:
    """Return the usual measures but those that fit a model, and the user's own."""
    usual = [key for key in DEFAULTS[task] if key not in _LINEAR_PROGRAMS[task]]
    return [*usual, *plug_in_measures(task)]


def sample_of(cases: CaseBase, seed: int, size: int = MOST_CASES) -> CaseBase:
    """Return the cases that stand for a case base in retrieval, whatever its order."""
    is_shuffled = len(cases) > MOST_CASES and not cases.order_is_final
    shuffled = cases if is_shuffled else cases.take(canonical_order(cases, seed))
    return shuffled.take(stratified_sample(shuffled, size))


def description_of(
    cases: CaseBase, k: int, seed: int, measures: Sequence[str] | None = None
) -> dict[str, float]:
    """Return the features of a sample, but with those that depend on size taken at full scale."""
    large = sample_of(cases, seed, _MOST_AT_FULL_SCALE)
    sample = large if len(large) <= MOST_CASES else large.take(stratified_sample(large, MOST_CASES))
    features = features_of(sample, k, seed, measures, large)
    return features and features | _counts(cases)


def features_of(
    cases: CaseBase,
    k: int,
    seed: int,
    measures: Sequence[str] | None = None,
    large: CaseBase | None = None,
) -> dict[str, float]:
    """Return the landmarks and the measures, by default those that ``describe`` gives."""
    if len(cases) < 2:
        return {}
    values = describe(cases, measures, seed)["value"]
    measured = {str(key): float(value) for key, value in values.items()}
    return measured | landmarks(cases, k, seed, large)


def landmarks(
    cases: CaseBase, k: int, seed: int, large: CaseBase | None = None
) -> dict[str, float]:
    """Return what a glance at the neighbour graph shows. Accuracies are shares of 1.

    Those that depend on size are taken from a ``large`` case base, if these are a sample of one.
    """
    size, everyone = len(cases), np.arange(len(cases))

    def accuracy(kept: Ints, depth: int = k) -> float:
        return _accuracy(cases, everyone, kept, depth)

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
        **_counts(cases),
        **_by_size(large or cases, k, np.random.default_rng(seed), everyone),
        **_about_attributes(cases, k, whole),
        "solved": float(solved.mean()),
        "gain_from_more_neighbours": accuracy(everyone, 3 * k) - whole,
        "gain_from_one_neighbour": accuracy(everyone, 1) - whole,
        "gain_without_noise": accuracy(clean) - whole,
        "gain_on_the_border": accuracy(border) - whole,
        "on_the_border": len(border) / size,
        "in_the_core": len(core) / size,
        "on_the_rim": len(rim) / size,
        "gain_on_the_rim": accuracy(rim) - whole,
        "hard_to_reach": float(survival.mean()),
        "liable": float(np.mean(model.liability.sizes > 0)),
    }


def _answers(cases: CaseBase, queries: Ints, kept: Ints, k: int) -> Answers:
    """Put some of the cases to the kept ones. None votes on its own group."""
    search = cases.neighbourhood.search
    indices, _ = search(queries, np.sort(kept), min(k, len(cases)), cases.group_codes)
    truth = cases.targets[queries]
    return Answers(
        losses=cases.solutions.losses(cases.predictions(indices), truth),
        votes=np.where(indices >= 0, cases.targets[indices], -1),
        shares=np.full(indices.shape, 1 / indices.shape[1]),
        truth=truth,
    )


def _accuracy(cases: CaseBase, queries: Ints, kept: Ints, k: int) -> float:
    answers = _answers(cases, queries, kept, k)
    return scoring.accuracy(cases.solutions.loss_weights(answers.truth), answers.losses) / 100


def _counts(cases: CaseBase) -> dict[str, float]:
    return {
        "log_cases": float(np.log(len(cases))),
        "log_classes": float(np.log(np.count_nonzero(cases.class_sizes))),
        "log_smallest_class": float(np.log(cases.class_sizes[cases.class_sizes > 0].min())),
        "largest_class": float(cases.class_sizes.max() / len(cases)),
    }


def _by_size(
    cases: CaseBase, k: int, random: np.random.Generator, queries: Ints
) -> dict[str, float]:
    """Return the accuracy on some queries, and what random parts of the cases lose.

    A harm is judged as a trial on all the cases would judge it.
    """
    size, everyone = len(cases), np.arange(len(cases))
    held_out = HeldOut.of([Split(cases, cases.take(queries))], scoring.ErrorCosts())
    whole, worth = _answers(cases, queries, everyone, k), size / len(queries)

    def harm(kept: Ints, depth: int = k) -> Harm:
        return Harm.of(held_out, [whole], [_answers(cases, queries, kept, depth)])

    def at_random(share: float) -> list[Harm]:
        count = max(2, round(share * size))
        return [harm(random.permutation(size)[:count]) for _ in range(_DRAWS)]

    def gain(harms: list[Harm]) -> float:
        return float(np.mean([each.means[0].after - each.means[0].before for each in harms])) / 100

    def bound(harms: list[Harm]) -> float:
        return float(np.mean([loss_bound(each, len(queries), worth) for each in harms]))

    thirds, tenths = at_random(1 / 3), at_random(1 / 10)
    errors = [max(mean.error / mean.per_point for mean in each.means) for each in thirds]
    return {
        "accuracy": held_out.accuracy(whole.losses) / 100,
        "gain_on_a_third": gain(thirds),
        "gain_on_a_tenth": gain(tenths),
        "harm_of_a_third": bound(thirds),
        "harm_of_a_tenth": bound(tenths),
        "harm_of_many_neighbours": bound([harm(everyone, _MANY * k)]),
        "error_of_a_loss": float(np.mean(errors) / np.sqrt(worth)),
    }


def _about_attributes(cases: CaseBase, k: int, whole: float) -> dict[str, float]:
    """Return what bears on the similarity: the kinds of attribute, and what weighing them gains."""
    if not cases.measures_values:
        return {}
    values, everyone = cases.values, np.arange(len(cases))
    features = {
        "log_attributes": float(np.log(values.shape[1])),
        "nominal_share": float(cases.table.nominal.mean()),
        "missing_share": float(np.isnan(values).mean()),
    }
    if cases.metric == "cosine" or values.shape[1] > _MOST_WEIGHED:
        return features
    relevance = _relevance(cases)
    metric = heom(cases.table, cases.codes, relevance)
    weighed = cases.measured_by("heom", Fixed(metric))
    return features | {
        "relevant_share": float(relevance.sum() ** 2 / (relevance @ relevance) / len(relevance)),
        "gain_from_weights": _accuracy(weighed, everyone, everyone, k) - whole,
    }


def _relevance(cases: CaseBase) -> Floats:
    """Return the share of the solutions' variance that each attribute explains, beyond chance."""
    ranks = pd.DataFrame(cases.values).rank(pct=True).to_numpy()
    slices = np.where(cases.table.nominal, cases.values, np.ceil(_SLICES * ranks))
    solutions = cases.solutions.as_vectors()
    solutions = solutions - solutions.mean(axis=0)
    total, explained = np.sum(solutions**2) or 1.0, []
    for column in slices.T:
        parts = pd.factorize(column, use_na_sentinel=False)[0]
        sums = np.zeros((parts.max() + 1, solutions.shape[1]))
        np.add.at(sums, parts, solutions)
        between = np.sum(sums**2 / np.bincount(parts)[:, None]) / total
        explained.append(between - parts.max() / len(cases))
    return np.maximum(explained, 1e-4)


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
