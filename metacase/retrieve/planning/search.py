"""The valid workflows, and the search for the best of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from maintenance.ontology import Ontology, Operator

Workflow = tuple[Operator, ...]
Score = Callable[[Workflow, bool], float]  # Takes the steps, and whether they are the whole plan.

BEAM_WIDTH = 12


@dataclass(frozen=True)
class Domain:
    """The operators on offer. A plan has 1 to ``depth`` different ones, and reaches the goal."""

    ontology: Ontology
    operators: tuple[Operator, ...]
    depth: int = 3

    def facts_after(self, steps: Workflow) -> frozenset[str]:
        """Return what holds after some steps."""
        return self.ontology.initial.union(*(step.adds for step in steps))

    def extensions(self, steps: Workflow) -> list[Workflow]:
        """Return each valid way to take one more step."""
        if len(steps) == self.depth:
            return []
        facts = self.facts_after(steps)
        return [
            (*steps, each) for each in self.operators if each.applies(facts) and each not in steps
        ]

    def is_complete(self, steps: Workflow) -> bool:
        """Say whether a plan may stop here."""
        return self.ontology.goal <= self.facts_after(steps)

    def workflows(self, start: Workflow = ()) -> Iterator[Workflow]:
        """Yield every valid workflow that continues ``start``."""
        for steps in self.extensions(start):
            if self.is_complete(steps):
                yield steps
            yield from self.workflows(steps)


def name_of_workflow(steps: Workflow) -> str:
    """Return the names of the steps, joined by ``+``."""
    return "+".join(step.name for step in steps)


def best_first(workflows: list[Workflow], score: Score, finished: bool = True) -> list[Workflow]:
    """Sort by score. Ties, to nine places, go to the shorter workflow and then by name."""
    return sorted(
        workflows,
        key=lambda steps: (-round(score(steps, finished), 9), len(steps), name_of_workflow(steps)),
    )


def beam_search(
    domain: Domain, score: Score, count: int, width: int = BEAM_WIDTH
) -> list[Workflow]:
    """Return the best ``count`` workflows, extending only the best ``width`` beginnings a step.

    This scores O(depth * width * operators) plans. It is exact if at no depth more than ``width``
    beginnings can be extended.
    """
    finished: list[Workflow] = []
    beam: list[Workflow] = [()]
    while beam:
        longer = [steps for start in beam for steps in domain.extensions(start)]
        finished += filter(domain.is_complete, longer)
        beam = best_first(list(filter(domain.extensions, longer)), score, finished=False)[:width]
    return best_first(finished, score)[:count]
