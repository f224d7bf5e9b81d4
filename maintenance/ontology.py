"""What an operator is, and when it may be applied: the vocabulary of the planner."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from cbr.errors import InputError, unknown


@dataclass(frozen=True)
class Operator:
    """A step that a plan can take, when the facts hold all it requires and none it forbids."""

    name: str
    concepts: frozenset[str]  # Closed under the ontology's parents.
    requires: frozenset[str]
    forbids: frozenset[str]
    adds: frozenset[str]

    def applies(self, facts: frozenset[str]) -> bool:
        """Say whether this step can be taken when these facts hold."""
        return self.requires <= facts and not self.forbids & facts


@dataclass(frozen=True)
class Ontology:
    """Concepts, each with its parent or None, and the facts that operators speak of."""

    parents: Mapping[str, str | None]
    facts: frozenset[str]
    initial: frozenset[str]  # The facts that hold before the first step.
    goal: frozenset[str] = frozenset()  # The facts that must hold after the last.

    def lineage(self, concept: str) -> list[str]:
        """Return a concept and its ancestors."""
        parent = self.parents[concept]
        return [concept] if parent is None else [concept, *self.lineage(parent)]

    def operator(
        self,
        name: str,
        concepts: Collection[str],
        requires: Collection[str] = (),
        forbids: Collection[str] = (),
        adds: Collection[str] = (),
    ) -> Operator:
        """Check a declaration and return its operator."""
        _check_names(name, concepts=concepts, requires=requires, forbids=forbids, adds=adds)
        for concept in concepts:
            if concept not in self.parents:
                raise InputError(f"In {name!r}: {unknown('concept', concept, self.parents)}")
        for fact in (*requires, *forbids, *adds):
            if fact not in self.facts:
                raise InputError(f"In {name!r}: {unknown('fact', fact, sorted(self.facts))}")
        if clash := sorted(set(forbids) & (set(requires) | self.initial)):
            raise InputError(
                f"{name!r} could never run: it forbids {clash[0]!r}, which it requires or which "
                "always holds. Remove it from forbids."
            )
        closed = [ancestor for concept in concepts for ancestor in self.lineage(concept)]
        return Operator(name, *map(frozenset, (closed, requires, forbids, adds)))


def _check_names(operator: str, **declared: Any) -> None:
    for field, names in declared.items():
        is_set = isinstance(names, Collection) and not isinstance(names, str)
        if not (is_set and all(isinstance(name, str) for name in names)):
            raise InputError(
                f"In {operator!r}: {field} must be a set of names, not {names!r}. Put each name "
                "in quotes, and all of them in braces."
            )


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
    declared = {
        field: names
        for field in ("concepts", "requires", "forbids", "adds")
        if (names := getattr(editor, field, None)) is not None
    }
    _check_names(name, **declared)
    concepts, requires = declared.get("concepts", ()), declared.get("requires", {"labels"})
    only_noise = "noise" in concepts and "redundancy" not in concepts
    too_late = {"denoised", "condensed"} if "noise" in concepts else {"condensed"}
    forbids = declared.get("forbids", too_late - set(requires))
    adds = declared.get("adds", {"denoised"} if only_noise else {"condensed"})
    return MAINTENANCE.operator(name, concepts, requires, forbids, adds)
