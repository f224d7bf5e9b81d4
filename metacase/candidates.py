"""What the meta level chooses among."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cbr.casebase import CaseBase
from cbr.errors import InputError
from cbr.reasoning import Reasoning
from maintenance.composition import EditorLike, build, spec_of
from maintenance.context import Context
from maintenance.editor import Editor, check_task
from maintenance.guarded_editing import Edit, guarded_edit
from maintenance.guards import Guards
from maintenance.registry import default_editors
from maintenance.specs import EditorSpec

NO_EDITING = EditorSpec("none")
COMPACT = EditorSpec("compact")
TALK_EDITORS = ("renn", "crr", "icf", "cbe")  # The four of Bridge's talk.
COMPACT_SIZES = ("2%", "5%", "10%", "15%", "22%", "33%", "50%", "70%")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One way to maintain a case base. In one run, equal candidates keep the same cases."""

    editor: EditorSpec
    keep: float | None = None  # A share of the whole case base.
    k: int = 3  # How many of the kept cases will vote.
    label: str = field(default="", compare=False)  # What the user called it.

    def __str__(self) -> str:
        size = "" if self.keep is None else f" at {100 * self.keep:.3g}%"
        return self.label or f"{self.editor}{size}"

    @property
    def is_compact(self) -> bool:
        """Whether it is ``compact`` at some size. All its sizes come from one search."""
        return self.editor.name == COMPACT.name

    @property
    def unedited(self) -> "Candidate":
        """The same reasoner with every case, against which a loss is measured."""
        return replace(self, editor=NO_EDITING, keep=None, label="")

    def build(self, seed: int = 0, balanced: bool = False) -> Editor:
        """Return a new editor, with the run's settings wherever it has none of its own."""
        shared = {"k": self.k, "random_state": seed} | ({"balanced": True} if balanced else {})
        return build(self.editor, shared)

    def size(self, cases: CaseBase) -> int | None:
        """Return how many of some cases to keep, if that is fixed."""
        return None if self.keep is None else max(1, round(self.keep * len(cases)))

    def apply(self, cases: CaseBase, guards: Guards, seed: int, balanced: bool) -> Edit:
        """Edit some cases."""
        context = Context(guards=guards, reasoning=Reasoning(k=self.k))
        return guarded_edit(self.build(seed, balanced), cases, context, self.size(cases))


def as_index(candidates: Iterable[Candidate]) -> pd.Index:
    """Return candidates as the labels of a table's rows or columns."""
    return pd.Index(np.fromiter(candidates, dtype=object))


def candidates_of(
    editors: EditorLike | Iterable[EditorLike], task: str, template: Candidate
) -> list[Candidate]:
    """Return ``template`` with each of some editors, given as names or objects. None is twice."""
    single = isinstance(editors, str | Editor) or not isinstance(editors, Iterable)
    candidates: dict[Candidate, Candidate] = {}
    for given in [editors] if single else editors:  # type: ignore[union-attr]
        spec = spec_of(given)  # type: ignore[arg-type]
        label = given.strip() if isinstance(given, str) else str(spec)
        candidate = replace(template, editor=spec.without(k=template.k), label=label)
        check_task(candidate.build(), task)
        if type(candidates.setdefault(candidate, candidate).build()) is not type(candidate.build()):
            raise InputError(f"Two different editors are called {label!r}. Rename one class.")
    if not candidates:
        raise InputError("The list of editors is empty. Name some, or leave the list out.")
    return list(candidates)


def catalogue(task: str, k: int) -> list[str]:
    """Return every editor that suits the task and k, with ``compact`` at several sizes."""
    names = [
        name
        for name, editor in default_editors().items()
        if task in editor.tasks and (k == 1 or not editor.only_1nn) and name != NO_EDITING.name
    ]
    return names + [f"compact(keep={size})" for size in COMPACT_SIZES]
