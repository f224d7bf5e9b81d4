"""Editors made of editors: sequences and committees (Cummins & Bridge, 2009)."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cbr.arrays import Mask
from cbr.casebase import CaseBase
from cbr.errors import InputError, unknown
from cbr.targets import TASKS
from maintenance.editor import Editor, Voting, edit, edit_further, name_of

RULES = ("any", "majority", "all")


class Chain(Editor):
    """Runs each of its parts on what the last one kept, with every model rebuilt."""

    def _parts(self) -> list[Editor]:
        raise NotImplementedError

    def select(self, cases: CaseBase) -> Mask:
        *_, (_, kept) = trace(self, cases)
        return kept


class Classic(Chain, Voting):
    """A published editor that is a noise step followed by a redundancy step."""


class _Composite(Editor):
    """An editor whose parts the user names."""

    tasks = TASKS
    _field = ""

    def _parts(self) -> list[Editor]:
        from maintenance.registry import as_editor  # The registry builds composites from names.

        parts = getattr(self, self._field)
        if isinstance(parts, str) or not isinstance(parts, Iterable) or not parts:
            raise InputError(f"{self._field} must be a list of editors or of their names.")
        return [as_editor(part, k=getattr(self, "k", None)) for part in parts]


class Sequence(_Composite, Chain):
    """Run each step on what the last one kept. Written ``a+b``.

    ``steps`` are editors or names. ``k``, if given, goes to every step that uses one.
    """

    _field = "steps"

    def __init__(self, steps: Any, *, k: int | None = None, metric: Any = "heom") -> None:
        self.steps = steps
        self.k = k
        self.metric = metric

    def _expression(self) -> str:
        return "+".join(map(name_of, self._parts()))


class Committee(_Composite):
    """Delete what any, a majority or all of the members would. Written ``any(a,b)``.

    Each member sees the same cases. A majority is strictly more than half. ``k``, if given, goes
    to every member that uses one.
    """

    _field = "members"

    def __init__(
        self, members: Any, rule: str = "majority", *, k: int | None = None, metric: Any = "heom"
    ) -> None:
        self.members = members
        self.rule = rule
        self.k = k
        self.metric = metric

    def select(self, cases: CaseBase) -> Mask:
        if self.rule not in RULES:
            raise unknown("committee rule", self.rule, RULES)
        members = self._parts()
        objections = np.sum([~edit(member, cases) for member in members], axis=0)
        enough = {"any": 1, "majority": len(members) // 2 + 1, "all": len(members)}[self.rule]
        return objections < enough

    def _expression(self) -> str:
        return f"{self.rule}({','.join(map(name_of, self._parts()))})"


def steps_of(editor: Editor) -> list[Editor]:
    """Return the editor's steps in order, with sequences and the classic pairs expanded."""
    if not isinstance(editor, Chain):
        return [editor]
    return [step for part in editor._parts() for step in steps_of(part)]


def trace(editor: Editor, cases: CaseBase) -> Iterator[tuple[str, Mask]]:
    """Yield the name of each step, and the cases that are left after it."""
    kept = np.ones(len(cases), dtype=bool)
    for step in steps_of(editor):
        kept = edit_further(step, cases, kept)
        yield name_of(step), kept
