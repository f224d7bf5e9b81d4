"""What a run produced. The terminal, the JSON and the report all show this one object."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from cbr.arrays import Array, Ints
from cbr.cases.casebase import CaseBase
from cbr.checks import Finding, column_findings
from cbr.errors import one_or_many
from cbr.similarity.learned import under
from maintenance.diagnosis.reasons import explain
from maintenance.editor import input_positions
from maintenance.guarded_editing import Edit
from maintenance.guards import CLASS_FLOOR, PINNED
from maintenance.irreplaceable import CONFLICT, RARE_SOLUTION, in_conflict
from metacase.base.metacases import MetaCaseBase
from metacase.candidates import Candidate
from metacase.options import Options
from metacase.retrieve.advice import Recommendation
from metacase.revise.attempt import Attempt
from metacase.revise.cautions import cautions, tuning_hint
from metacase.revise.choice import Choice, Chooser
from metacase.revise.curve import curve_of
from metacase.revise.evidence import Evidence


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result:
    """A maintained case base, with the evidence for it.

    Attributes
    ----------
    cases
        The case base that was given.
    evidence
        Accuracy before and after, on cases that neither the editor nor its choice saw.
    recommendation
        What the meta-case base advised, or None if one editor was named.
    warnings
        What the owner should know, in sentences.
    options
        The arguments of the run, enough to repeat it.
    """

    cases: CaseBase
    evidence: Evidence
    recommendation: Recommendation | None
    warnings: tuple[str, ...]
    options: dict[str, Any]
    # For the renderers and for retaining. These are not part of the public interface.
    asked: Options
    choice: Choice
    candidate: Candidate
    edit: Edit  # In the order of ``cases``.
    measured: CaseBase  # ``cases`` under the similarity that the reasoner has.
    order: Ints  # In which the run had the cases.
    pinned_rows: Ints
    meta: MetaCaseBase
    findings: list[Finding]
    hint: str | None

    @classmethod
    def of(cls, cases: CaseBase, order: Ints, chooser: Chooser, attempt: Attempt) -> Self:
        """Gather the parts of a run, and leave its working memory behind."""
        advice, delivered = attempt.choice.advice, attempt.delivered
        recommendation = chooser.selector.recommendation(cases, advice) if advice else None
        has_columns = cases.metric != "cosine"
        findings = column_findings(cases) if has_columns and cases.solutions.are_scalar else []
        is_own = delivered.candidate.similarity is None
        about_the_run = cautions(chooser, attempt, recommendation)
        return cls(
            cases=cases,
            evidence=attempt.evidence,
            recommendation=recommendation,
            warnings=(*(finding.sentence for finding in findings), *about_the_run),
            options=_recorded(cases, chooser),
            asked=chooser.options,
            choice=attempt.choice,
            candidate=delivered.candidate,
            edit=delivered.delivered(order),
            measured=cases if is_own else under(cases, delivered.cases.fitted_metric),
            order=order,
            pinned_rows=chooser.trials.pinned_rows,
            meta=chooser.selector.meta,
            findings=findings,
            hint=tuning_hint(attempt),
        )

    @property
    def editor(self) -> str:
        """The name of the editor that was applied."""
        return self.candidate.name

    @cached_property
    def kept_cases(self) -> CaseBase:
        """The labelled cases that stay, in the input's order, under the reasoner's metric."""
        return self.candidate.reasoner.handed_over(self.measured, np.flatnonzero(self.edit.kept))

    @cached_property
    def reasoner(self) -> BaseEstimator:
        """The fitted estimator that the evidence is about. It holds the kept cases only."""
        routing = self.evidence.routing
        reasoner = replace(
            self.candidate.reasoner, threshold=routing.threshold if routing else None
        )
        # In the order of the run, so that the input's sorting settles no ties.
        return reasoner.fitted(self.measured, self.order[self.edit.kept[self.order]])

    @cached_property
    def weights(self) -> pd.Series | None:
        """If the similarity was tuned: each attribute's share of the distance, largest first."""
        if self.candidate.similarity is None or self.measured.fitted_metric.importances is None:
            return None
        shares = pd.Series(self.measured.fitted_metric.importances, self.cases.table.names)
        return shares.sort_values(ascending=False, kind="stable").rename("weight")

    @property
    def kept(self) -> Ints:
        """The ascending positions in the input of the cases that stay, unlabelled ones included."""
        return input_positions(self.cases, self.edit.kept)

    @property
    def deleted(self) -> Ints:
        """The ascending positions in the input of the cases that go."""
        return np.sort(self.cases.rows[~self.edit.kept])

    @property
    def kept_ids(self) -> Array:
        """The ids of the cases that stay, in the order of ``kept``."""
        cases, kept = self.cases, self.edit.kept
        ids = np.concatenate([cases.ids[kept], cases.unlabelled_ids])
        return ids[np.argsort(np.append(cases.rows[kept], cases.unlabelled))]

    @property
    def deleted_ids(self) -> Array:
        """The ids of the cases that go, in the order of ``deleted``."""
        gone = ~self.edit.kept
        return self.cases.ids[gone][np.argsort(self.cases.rows[gone])]

    @cached_property
    def curve(self) -> pd.DataFrame:
        """Held-out figures by size, from a few cases to all. They are measured when first read.

        The columns are ``kept``, ``deleted``, ``editor``, ``accuracy``, ``loss`` and its standard
        ``error``, ``balanced_accuracy``, ``auc``, and whether the size was ``harmless``.
        """
        return curve_of(self.cases, self.order, self.asked, self.candidate)

    @property
    def accuracy_before(self) -> float:
        """The held-out accuracy of the whole case base, in percent; R squared for regression."""
        return self.evidence.before

    @property
    def accuracy_after(self) -> float:
        """The held-out accuracy of the maintained case base."""
        return self.evidence.after

    @cached_property
    def trials(self) -> pd.DataFrame:
        """By editor tried: ``deleted``, ``accuracy``, ``loss``, ``score`` and ``chosen``.

        These figures made the choice, so they are optimistic. Empty if nothing was tried.
        """
        table = self.choice.trials.drop(
            columns=["expected_loss", "posterior_error"], errors="ignore"
        )
        table = table.assign(chosen=table.index.isin([self.candidate]))
        return table.rename(index=str).reset_index(names="editor")

    @cached_property
    def guarded(self) -> pd.DataFrame:
        """The ``row``, ``id``, ``label`` and ``guard`` of each case that only a guard kept."""
        cases, rescued = self.cases, self.edit.rescued
        is_pinned = np.isin(cases.rows[rescued], self.pinned_rows)
        others = np.where(in_conflict(cases)[rescued], CONFLICT, RARE_SOLUTION)
        return pd.DataFrame(
            {
                "row": cases.rows[rescued],
                "id": cases.ids[rescued],
                "label": cases.solutions.shown(cases.labels[rescued]),
                "guard": np.where(
                    is_pinned, PINNED, others if cases.solutions.are_free_form else CLASS_FLOOR
                ),
            }
        )

    def reasons(self) -> pd.DataFrame:
        """Return why each deleted case went."""
        return explain(self.measured, self.edit.kept, self.candidate.k, self.edit.steps)

    def __repr__(self) -> str:
        total = len(self.cases) + len(self.cases.unlabelled)
        return (
            f"<Result: {self.editor} kept {len(self.kept):,} of {total:,} cases; held-out "
            f"{self.evidence.measure} {self.accuracy_before:.1f} -> {self.accuracy_after:.1f}>"
        )


def _recorded(cases: CaseBase, chooser: Chooser) -> dict[str, Any]:
    """Return the options with names in place of objects, and no paths of this computer."""
    options = chooser.options
    recorded = {name: getattr(options, name) for name in options.__dataclass_fields__}
    del recorded["retain"]
    reasoner = options.baseline.reasoner
    recorded["k"] = options.k if options.tune else options.k or reasoner.k
    recorded["reasoner"] = reasoner.key if reasoner.is_knn else repr(options.reasoner)
    recorded["test"] = None if options.test is None else f"{len(options.test):,} cases"
    recorded["pin"] = cases.ids[np.isin(cases.rows, chooser.trials.pinned_rows)].tolist() or None
    if options.editors is not None:
        recorded["editors"] = list(map(str, chooser.selector.pool))
    if options.meta is not None:
        sources = one_or_many(options.meta)
        recorded["meta"] = [
            Path(each).name if isinstance(each, str | Path) else repr(each) for each in sources
        ]
    return recorded
