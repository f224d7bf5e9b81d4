"""What the meta level chooses among, and what applying one makes of some cases."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cbr.arrays import Ints, Mask
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError, one_or_many
from cbr.reasoners.reasoning import MAJORITY, Reasoner
from cbr.reasoners.saved import SavedReasoner
from cbr.similarity.learned import Fit, Similarity, under
from maintenance.composition import EditorLike, build, class_of, offers_sizes, spec_of
from maintenance.context import Context
from maintenance.editor import Editor, check_task
from maintenance.guarded_editing import Edit, guarded_edit, with_idle_marked
from maintenance.registry import BUILT_IN, default_editors
from maintenance.sizes import count_of
from maintenance.specs import EditorSpec

NO_EDITING = EditorSpec("none")
COMPACT, FAIR_COMPACT = EditorSpec("compact"), EditorSpec.of("compact", fair=True)
FAITHFUL = EditorSpec("faithful")
CAREFUL = (FAIR_COMPACT, FAITHFUL)  # These join a pool only where harm counts.
TALK_EDITORS = ("renn", "crr", "icf", "cbe")  # The four of Bridge's talk.
COMPACT_SIZES = ("2%", "5%", "10%", "15%", "22%", "33%", "40%", "50%", "70%")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """One way to maintain a case base. In one run, equal candidates keep the same cases."""

    editor: EditorSpec
    keep: float | None = None  # A share of the whole case base.
    reasoner: Reasoner = field(default_factory=SavedReasoner)
    similarity: Similarity | None = None  # None for the case base's own.
    recent: float | None = None  # The newest share of the cases, if only those may stay.
    label: str = field(default="", compare=False)  # What the user called the editor.
    is_tuned: bool = field(default=False, compare=False)  # Whether its k is worth showing.

    def __str__(self) -> str:
        if not self.is_tuned and self.similarity is None:
            return self.name
        vote = "" if self.reasoner.vote == MAJORITY else f" by {self.reasoner.vote}"
        return f"{self.name} [{self.similarity or 'own'}, k={self.k}{vote}]"

    @property
    def name(self) -> str:
        """What it does to the cases."""
        size = "" if self.keep is None else f" at {100 * self.keep:.3g}%"
        window = "" if self.recent is None else f" of the newest {100 * self.recent:.3g}%"
        return (self.label or f"{self.editor}{size}") + window

    @property
    def k(self) -> int:
        """How many of the kept cases will vote."""
        return self.reasoner.k

    @cached_property
    def offers_sizes(self) -> bool:
        """Whether its editor gives kept sets of many sizes, all from one search."""
        return offers_sizes(self.editor)

    @property
    def is_classic(self) -> bool:
        """Whether its editor is a published one of the catalogue, which chooses its own size."""
        return self.editor.name in BUILT_IN and not self.offers_sizes

    @property
    def may_learn_more(self) -> bool:
        """Whether it may predict where the whole case base cannot: tuned, or rid of old cases."""
        return self.is_tuned or self.recent is not None

    @property
    def lacks_a_size(self) -> bool:
        """Whether it offers many sizes, and has been given none."""
        return self.offers_sizes and not (self.keep or "keep" in self.editor.settings)

    @property
    def starts_from_all(self) -> bool:
        """Whether its search goes down from all the cases, so that small sizes are no cheaper."""
        return self.offers_sizes and "decremental" in class_of(self.editor).concepts

    @property
    def method(self) -> "Candidate":
        """The candidate at no particular size."""
        if not self.offers_sizes:
            return self
        others = tuple(each for each in self.editor.parameters if each[0] != "keep")
        return replace(self, editor=replace(self.editor, parameters=others), keep=None, label="")

    @property
    def unedited(self) -> "Candidate":
        """The same reasoner with every case."""
        return replace(self, editor=NO_EDITING, keep=None, recent=None, label="")

    def voting(self, k: int, vote: str) -> "Candidate":
        """Return the candidate tuned to another rule."""
        return replace(self, reasoner=replace(self.reasoner, k=k, vote=vote), is_tuned=True)

    def build(self, seed: int = 0, balanced: bool = False) -> Editor:
        """Return a new editor, with the run's settings wherever it has none of its own."""
        shared = {"k": self.k, "random_state": seed} | ({"balanced": True} if balanced else {})
        return build(self.editor, shared)

    def size(self, cases: CaseBase) -> int | None:
        """Return how many of some cases to keep, if that is fixed."""
        return None if self.keep is None else max(1, round(self.keep * len(cases)))

    def planned_size(self, cases: CaseBase) -> int | None:
        """As ``size``, or else the size that its editor was given as a parameter."""
        own = self.editor.settings.get("keep") if self.offers_sizes else None
        return self.size(cases) or (None if own is None else count_of(str(own), len(cases)))

    def apply(
        self,
        cases: CaseBase,
        context: Context,
        *,
        seed: int,
        balanced: bool = False,
        size: int | None = None,
    ) -> "Maintained":
        """Learn the similarity and edit. If both can be improved for the other, each is once."""
        editor, size, recent = self.build(seed, balanced), size or self.size(cases), None
        if self.recent is not None:
            recent = _newest(cases, self.recent, size or self.planned_size(cases) or 0)
        measured, fit, context = self._measured(cases, context, seed)
        edit = guarded_edit(editor, measured, context, size, recent)
        if fit and fit.for_kept and self.offers_sizes and not edit.kept.all():
            measured = under(cases, fit.for_kept(np.flatnonzero(edit.kept)))
            edit = guarded_edit(editor, measured, replace(context, start=edit.kept), size, recent)
        return Maintained(candidate=self, cases=measured, context=context, edit=edit)

    def _measured(
        self, cases: CaseBase, context: Context, seed: int
    ) -> tuple[CaseBase, Fit | None, Context]:
        """Return the cases under the similarity, which is learned once and has its own searches."""
        if self.similarity is None:
            return cases, None, context
        key = (self.similarity.on(cases), seed)
        if key not in context.searches:
            fit = self.similarity.fit(cases, seed)
            context.searches[key] = under(cases, fit.metric), fit, {}
        measured, fit, searches = context.searches[key]
        return measured, fit, replace(context, searches=searches)


@dataclass(frozen=True, kw_only=True, eq=False)
class Maintained:
    """What a candidate made of some cases, which are here under its similarity."""

    candidate: Candidate
    cases: CaseBase
    context: Context
    edit: Edit

    @property
    def count(self) -> int:
        """How many cases stay."""
        return int(self.edit.kept.sum())

    def delivered(self, order: Ints) -> Edit:
        """Return the edit of the cases as they were given, before they were put in this order."""
        edit = with_idle_marked(self.edit, self.candidate.build(), self.cases, self.context)
        return edit.unshuffled(order)


def as_index(candidates: Iterable[Candidate]) -> pd.Index:
    """Return candidates as the labels of a table's rows or columns."""
    return pd.Index(np.fromiter(candidates, dtype=object))


def candidates_of(
    editors: EditorLike | Iterable[EditorLike], task: str, template: Candidate
) -> list[Candidate]:
    """Return ``template`` with each of some editors, given as names or objects. None is twice."""
    candidates: dict[Candidate, Candidate] = {}
    for given in one_or_many(editors):
        spec = spec_of(given)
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


def _newest(cases: CaseBase, share: float, least: int) -> Mask:
    assert cases.times is not None
    count = min(max(round(share * len(cases)), least, 1), len(cases))
    return cases.times >= np.sort(cases.times)[-count]
