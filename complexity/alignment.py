"""Whether similar problems have similar solutions. These serve every kind of solution.

The papers' own formulas could not be confirmed, so each is our reading of the idea.
"""

import numpy as np
import pandas as pd

from cbr.arrays import Floats
from cbr.cases.casebase import CaseBase
from cbr.solutions import WITH_SOLUTIONS
from complexity.description import check_cases
from complexity.neighbours import PROFILE_DEPTH, complexity_profile
from complexity.registry import LOWER, measure
from complexity.subject import Subject, Undefined, shared

_MOST_CASES = 2000


@measure("alignment", "Local case alignment", "[0, 1]", LOWER, WITH_SOLUTIONS)
def local_alignment(subject: Subject) -> float:
    """The similarity-weighted agreement of three neighbours (Massie et al. 2007)."""
    return float(alignments(subject.cases).mean())


def alignments(cases: CaseBase) -> Floats:
    """Return how like each case's solution its neighbours' are, weighted by their similarity."""
    indices, distances = cases.neighbourhood.graph(PROFILE_DEPTH)
    weights = cases.similarity(distances)
    weights[weights.sum(axis=1) == 0] = 1
    agreement = cases.solutions.similarity(cases.targets[indices], cases.targets[:, None])
    return np.average(agreement, axis=1, weights=weights)


def describe_each(cases: CaseBase) -> pd.DataFrame:
    """Return each case's share in the measures that are means over the cases."""
    check_cases(cases)
    table = pd.DataFrame({"row": cases.rows, "id": cases.ids})
    table["nearest_distance"] = cases.nearest(1)[1][:, 0]
    if not cases.solutions.are_present:
        return table
    return table.assign(
        alignment=alignments(cases), complexity=complexity_profile(cases).to_numpy()
    )


@shared
def _all_pairs(subject: Subject) -> tuple[Floats, Floats]:
    """Return, for each case, the problem and solution similarity of every other."""
    cases = subject.cases
    rows = subject.sample(np.arange(len(cases)), _MOST_CASES)
    problems = cases.similarity(cases.neighbourhood.distances(rows, rows))
    solutions = cases.solutions.similarity(cases.targets[rows, None], cases.targets[rows])
    others = ~np.eye(len(rows), dtype=bool)
    return problems[others].reshape(len(rows), -1), solutions[others].reshape(len(rows), -1)


@measure("cohesion", "Case cohesion", "[0, 1]", LOWER, WITH_SOLUTIONS)
def cohesion(subject: Subject) -> float:
    """The mean overlap of similar problems and similar solutions (Lamontagne 2006). O(n² d)."""
    (problems, solutions), thresholds = _all_pairs(subject), subject.thresholds
    subject.notes.append(f"with thresholds {thresholds[0]:g} and {thresholds[1]:g}")
    like_problem, like_solution = problems >= thresholds[0], solutions >= thresholds[1]
    both, either = (like_problem & like_solution).sum(1), (like_problem | like_solution).sum(1)
    if not either.any():
        raise Undefined("no two cases are similar at these thresholds")
    return float(np.mean(both[either > 0] / either[either > 0]))


@measure("correlation_alignment", "Correlation alignment", "[-1, 1]", LOWER, WITH_SOLUTIONS)
def correlation_alignment(subject: Subject) -> float:
    """The correlation of problem and solution similarity over all pairs. O(n² d)."""
    problems, solutions = _all_pairs(subject)
    if np.ptp(problems) == 0 or np.ptp(solutions) == 0:
        raise Undefined("all problems, or all solutions, are equally similar")
    return float(np.corrcoef(problems.ravel(), solutions.ravel())[0, 1])
