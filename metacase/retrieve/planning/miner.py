"""The meta-miner: the best valid workflows for a new problem, and what speaks for each."""

from dataclasses import dataclass

from cbr.arrays import Floats
from metacase.retrieve.planning.experience import Experience
from metacase.retrieve.planning.forms import FORMS, NEUTRAL, Form
from metacase.retrieve.planning.patterns import Patterns, in_words
from metacase.retrieve.planning.search import BEAM_WIDTH, Domain, Workflow, beam_search

_REASONS = 3


@dataclass(frozen=True)
class Method:
    """One of ``FORMS``, and whether similar data sets are found by the learned similarity."""

    form: str
    learned: bool = False

    def scorer(self, patterns: Patterns, experience: Experience, query: Floats) -> Form:
        """Return the score for a problem. The experience has a column for each known workflow."""
        return FORMS[self.form](patterns, experience.values(query, self.learned))


@dataclass(frozen=True)
class Plan:
    """A workflow with its score, whether it has ever been run, and the patterns in its favour."""

    steps: Workflow
    score: float
    observed: bool
    patterns: list[str]


def best_plans(domain: Domain, form: Form, count: int) -> list[Plan]:
    """Return the best ``count`` plans, best first."""
    known = set(form.patterns.workflows)
    return [
        Plan(steps, form(steps), steps in known, _reasons(domain, form, steps))
        for steps in beam_search(domain, form, count, max(count, BEAM_WIDTH))
    ]


def _reasons(domain: Domain, form: Form, steps: Workflow) -> list[str]:
    matched = form.patterns.matches(steps)
    favourable = matched[form.merits[matched] > max(NEUTRAL, float(form.values.mean())) + 1e-9]
    distinct = form.patterns.most_specific(favourable, domain.ontology)
    strongest = sorted(distinct, key=lambda at: -round(form.merits[at], 9))[:_REASONS]
    return [in_words(form.patterns.frequent[at]) for at in strongest]
