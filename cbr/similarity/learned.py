"""The similarities that tuning chooses among, and how each is fitted to some cases."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cbr.arrays import Floats, Ints, Singles
from cbr.cases.casebase import CaseBase
from cbr.search import kernels
from cbr.search.kernels import SPAN
from cbr.similarity import projection, registry
from cbr.similarity.attributes import Unweighted, unweighted
from cbr.similarity.encodings import Projection, UnitLength
from cbr.similarity.fitted import FittedMetric, Fixed, column_rule
from cbr.similarity.metrics import cosine
from cbr.similarity.registry import EQUAL, FOREST, NCA, PROJECTION
from cbr.similarity.weighting import forest_weights, nca_weights

COSINE = "cosine"
TUNED = "tuned"  # What a case base calls any of these metrics.

_LEAST_WIDTH_OF_VECTORS = 64
_MOST_CELLS_BY_ATTRIBUTE = 1_000_000  # Of wide data. Past this, only matrix products are quick.
_MOST_CASES_FOR_A_PROJECTION = 20_000

_WORDS = {
    EQUAL: "equal weights",
    FOREST: "weights from a forest",
    NCA: "weights from NCA",
    PROJECTION: "a learned projection",
    "range": "numbers scaled by range",
    "robust": "numbers scaled by the range of their middle 90%",
    "rank": "numbers scaled by rank",
    "overlap": "categories the same or not",
    "differences": "categories compared by their solutions",
    "far": "a missing value far from everything",
    "typical": "a missing value taken for the median, or for one more category",
}


@dataclass(frozen=True, eq=False)
class Fit:
    """A learned metric and, if it has one, the way to improve it for some kept cases."""

    metric: FittedMetric
    for_kept: Callable[[Ints], FittedMetric] | None = None


@dataclass(frozen=True, kw_only=True)
class Similarity:
    """A way to compare attributes, as in ``unweighted``, and what learns their weights."""

    learner: str = EQUAL
    scaling: str = "range"
    norm: str = "euclidean"
    categories: str = "overlap"
    gaps: str = "far"

    def __str__(self) -> str:
        usual = vars(Similarity())
        parts = [value for name, value in vars(self).items() if value != usual[name]]
        return "/".join(parts) or EQUAL

    def in_words(self, cases: CaseBase) -> str:
        """Describe it, leaving out what has no bearing on these cases."""
        learner = _WORDS.get(self.learner, f"learned by {self.learner}")
        if self.norm == COSINE:
            return f"{learner}, then cosine"
        parts = [learner, f"{self.norm.capitalize()} distance"]
        parts += [_WORDS[getattr(self, name)] for name in _choices_that_matter(cases)]
        return "; ".join(parts)

    def on(self, cases: CaseBase) -> "Similarity":
        """Return the plainest similarity that measures these cases in the same way."""
        idle = {"scaling", "categories", "gaps"}.difference(_choices_that_matter(cases))
        return replace(self, **{name: getattr(Similarity, name) for name in idle})

    def suits(self, cases: CaseBase) -> bool:
        """Say whether it can measure these cases, and soon enough to be worth a trial."""
        if not cases.measures_values:
            return False
        if self.learner not in registry.BUILT_IN:
            return self.learner in registry.LEARNERS.everything()
        width = len(cases.table.names)
        is_wide = width >= _LEAST_WIDTH_OF_VECTORS and _choices_that_matter(cases) == ["scaling"]
        if self.norm == COSINE:
            return is_wide or cases.metric == COSINE
        is_too_large = is_wide and len(cases) * width > _MOST_CELLS_BY_ATTRIBUTE
        return cases.metric != COSINE and not is_too_large

    def fit(self, cases: CaseBase, seed: int) -> Fit:
        """Learn from some shuffled cases. An attribute that the user weighs 0 stays out."""
        if self.learner not in registry.BUILT_IN:
            return Fit(registry.metric_by(self.learner, cases))
        if self.learner == PROJECTION:
            return _projected(self, cases, seed)
        plain = unweighted(cases, self.scaling, self.norm, self.categories, self.gaps)
        if self.learner == EQUAL:
            return Fit(plain.weighted(np.ones(len(cases.weights)), cases))
        if self.learner == FOREST:
            return Fit(plain.weighted(forest_weights(cases, plain, seed), cases))
        weights = nca_weights(cases, plain, seed)

        def for_kept(kept: Ints) -> FittedMetric:
            return plain.weighted(nca_weights(cases, plain, seed, kept, weights), cases)

        return Fit(plain.weighted(weights, cases), for_kept)


def under(cases: CaseBase, metric: FittedMetric) -> CaseBase:
    """Return the cases under a learned metric."""
    return cases.measured_by(TUNED, Fixed(metric))


def _choices_that_matter(cases: CaseBase) -> list[str]:
    nominal = cases.table.nominal
    matter = {
        "scaling": not nominal.all(),
        "categories": nominal.any(),
        "gaps": cases.has_missing_values,
    }
    return [name for name, does in matter.items() if does]


def _projected(similarity: Similarity, cases: CaseBase, seed: int) -> Fit:
    rows = np.arange(min(len(cases), _MOST_CASES_FOR_A_PROJECTION))
    sample, on_sphere = cases.take(rows), similarity.norm == COSINE
    if on_sphere:
        own = cosine(sample.table, sample.codes, cases.weights)
        plain = Unweighted(own, np.arange(len(cases.weights) + 1) % len(cases.weights))
        factors = np.ones(len(plain.owners))
    else:
        # Only vectors can be projected, so categories and missing values must become numbers.
        plain = unweighted(sample, similarity.scaling, "euclidean", "differences", "typical")
        factors = np.sqrt(nca_weights(sample, plain, seed))[plain.owners] / plain.metric.rule[SPAN]
    centre = plain.metric.encode(sample.values).mean(axis=0)
    descent = projection.FOR_VECTORS if on_sphere else projection.FOR_ATTRIBUTES
    examples = _examples(sample, plain, centre, factors)
    variances = examples.points.var(axis=0)

    def metric_of(matrix: Singles) -> FittedMetric:
        encodings = (*plain.metric.encodings, Projection(centre, factors[:, None] * matrix))
        width = matrix.shape[1]
        if on_sphere:
            rule = column_rule(width + 1, weight=0.5)
            return FittedMetric(
                kernels.SQUARES, rule, 2.0, (*encodings, UnitLength(np.ones(width)))
            )
        shares = np.bincount(plain.owners, variances * np.sum(matrix**2, axis=1))
        rule = column_rule(width)
        importances = shares / (shares.sum() or 1)
        diameter = 2 * float(np.linalg.norm(examples.points @ matrix, axis=1).max()) or 1.0
        return FittedMetric(kernels.ROOT_OF_SQUARES, rule, diameter, encodings, importances)

    start = projection.discriminant_matrix(examples, seed)
    matrix = projection.nca_matrix(examples, start, descent, seed)

    def for_kept(kept: Ints) -> FittedMetric:
        both = np.union1d(rows, kept)
        again = _examples(cases.take(both), plain, centre, factors)
        return metric_of(
            projection.nca_matrix(again, matrix, descent, seed, both.searchsorted(kept))
        )

    return Fit(metric_of(matrix), for_kept)


def _examples(
    cases: CaseBase, plain: Unweighted, centre: Floats, factors: Floats
) -> projection.Examples:
    return projection.Examples(
        points=((plain.metric.encode(cases.values) - centre) * factors).astype(np.float32),
        targets=cases.solutions.standardised(),
        groups=np.arange(len(cases)) if cases.group_codes is None else cases.group_codes,
        numeric=cases.solutions.is_averaged,
    )
