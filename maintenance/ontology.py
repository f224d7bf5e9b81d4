"""What an operator is, and when it may be applied: the vocabulary of the planner."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from cbr.errors import InputError, unknown


@dataclass(frozen=True)
class Operator:
    """A step that a plan can take, when the facts hold all it requires and none it forbids."""

    name: str
    concepts: frozenset[str]  # Closed under the ontology's parents.
    requires: frozenset[str]
    forbids: frozenset[str]
    adds: frozenset[str]


@dataclass(frozen=True)
class Ontology:
    """Concepts, each with its parent or None, and the facts that operators speak of."""

    parents: Mapping[str, str | None]
    facts: frozenset[str]
    initial: frozenset[str]  # The facts that hold before the first step.

    def operator(
        self,
        name: str,
        concepts: Collection[str],
        requires: Collection[str] = (),
        forbids: Collection[str] = (),
        adds: Collection[str] = (),
    ) -> Operator:
        """Check a declaration and return its operator."""
        if any(isinstance(part, str) for part in (concepts, requires, forbids, adds)):
            raise InputError(f"{name!r} must declare sets of names, such as {{'noise'}}.")
        closed: set[str] = set()
        for concept in concepts:
            if concept not in self.parents:
                raise InputError(f"In {name!r}: {unknown('concept', concept, self.parents)}")
            ancestor: str | None = concept
            while ancestor is not None:
                closed.add(ancestor)
                ancestor = self.parents[ancestor]
        for fact in (*requires, *forbids, *adds):
            if fact not in self.facts:
                raise InputError(f"In {name!r}: {unknown('fact', fact, sorted(self.facts))}")
        if clash := sorted(set(forbids) & (set(requires) | self.initial)):
            raise InputError(
                f"{name!r} could never run: it forbids {clash[0]!r}, which it requires or which "
                "always holds. Remove it from forbids."
            )
        return Operator(name, *map(frozenset, (closed, requires, forbids, adds)))


MAINTENANCE = Ontology(
    parents={
        # What it removes.
        "noise": None,
        "redundancy": None,
        # What it judges by.
        "neighbours": None,
        "vote": "neighbours",
        "competence": "neighbours",
        "enemies": None,
        "local_set": "enemies",
        "random": None,
        "optimisation": None,
        # How it proceeds.
        "iterated": None,
        "single_pass": None,
        "incremental": None,
        "decremental": None,
        # Which cases it tends to keep.
        "border": None,
        "centre": None,
    },
    facts=frozenset({"labels", "denoised", "condensed"}),
    initial=frozenset({"labels"}),
)


def editor_operator(name: str, editor: type) -> Operator:
    """Return an editor's operator. Conditions that it leaves out follow from what it removes."""
    concepts = getattr(editor, "concepts", ())
    only_noise = "noise" in concepts and "redundancy" not in concepts
    requires = getattr(editor, "requires", None)
    forbids, adds = getattr(editor, "forbids", None), getattr(editor, "adds", None)
    requires = {"labels"} if requires is None else requires
    if adds is None:
        adds = {"denoised"} if only_noise else {"condensed"}
    if forbids is None:
        forbids = ({"denoised", "condensed"} if "noise" in concepts else {"condensed"}) - {*requires}
    return MAINTENANCE.operator(name, concepts, requires, forbids, adds)
