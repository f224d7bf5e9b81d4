"""What the owner of a maintained case base should be told, in sentences."""

from collections.abc import Iterator

import pandas as pd

from maintenance.chains import steps_of
from maintenance.guarded_editing import Edit, takes_a_size
from maintenance.registry import plugin_failures
from metacase.candidates import NO_EDITING, Candidate
from metacase.retrieve.advice import Recommendation
from metacase.revise.choice import Chooser
from metacase.revise.evidence import Evidence

_COLLAPSE_POINTS = 15
_NOTABLE_LOSS = 1


def cautions(
    chooser: Chooser,
    candidate: Candidate,
    edit: Edit,
    evidence: Evidence,
    recommendation: Recommendation | None,
) -> Iterator[str]:
    """Yield the warnings about a run, the weightiest first."""
    yield from _about_the_objective(chooser, candidate, edit, evidence)
    yield from _about_classes(evidence.classes, chooser.options.balanced)
    if not evidence.sufficient:
        yield (
            f"With {evidence.cases} held-out cases there are too few to tell: the "
            f"{evidence.measure} is a rough guess."
        )
    editor = candidate.build()
    if candidate.k > 1 and any(step.only_1nn for step in steps_of(editor)):
        yield f"{candidate} suits only 1-NN, and k is {candidate.k}."
    if candidate.keep is not None and not takes_a_size(editor):
        yield f"{candidate} takes no size, so its result was cut by compact, or topped up, to fit."
    if chooser.scheme.note:
        yield chooser.scheme.note
    yield from (f"{failure} It was passed over." for failure in chooser.trials.failures.values())
    if recommendation is not None:
        yield from recommendation.warnings
        yield from plugin_failures().values()


def _about_the_objective(
    chooser: Chooser, candidate: Candidate, edit: Edit, evidence: Evidence
) -> Iterator[str]:
    options = chooser.options
    if options.max_loss is not None:
        budget = f"{options.max_loss:g} point{'s' * (options.max_loss != 1)}"
        if candidate.editor == NO_EDITING:
            yield f"No edit could be shown to lose at most {budget}, so every case was kept."
        elif evidence.loss > options.max_loss:
            low, high = evidence.loss_interval
            yield (
                f"The trials put this edit within {budget}, but the independent check measured a "
                f"loss of {evidence.loss:.1f} (95% interval {low:.1f} to {high:.1f})."
            )
    elif options.keep is not None:
        if edit.kept.sum() > (candidate.size(chooser.scheme.cases) or len(edit.kept)):
            yield (
                f"The guards outranked --keep {options.keep}: {edit.kept.sum():,} labelled cases "
                "stay, since pinned cases and a few of each class always do."
            )
    elif evidence.loss > _NOTABLE_LOSS:
        yield (
            f"This edit costs {evidence.loss:.1f} points of {evidence.measure}. To set a budget, "
            "give --max-loss (max_loss in Python)."
        )


def _about_classes(classes: pd.DataFrame, balanced: bool) -> Iterator[str]:
    if len(lost := classes[classes["cases_after"] == 0]):
        yield f"Lost altogether, with the guards off: {_named(lost)}."
    before, after = classes["recall_before"], classes["recall_after"]
    fallen = classes[(after <= before / 2) & (before - after >= _COLLAPSE_POINTS)]
    if len(fallen):
        worst = fallen.iloc[0]
        remedy = "--max-loss" if balanced else "--balanced"
        yield (
            f"Recall collapses for {_named(fallen)}: from {worst['recall_before']:.0f}% to "
            f"{worst['recall_after']:.0f}%{' for the first' * (len(fallen) > 1)}. Small classes "
            f"count for little in the score; give {remedy} to protect them."
        )
    if len(unknown := classes[before.isna()]):
        yield f"The accuracy of {_named(unknown)} cannot be estimated: there are too few cases."


def _named(classes: pd.DataFrame) -> str:
    labels = [f"'{label}'" for label in classes["label"][:5]]
    more = f" and {len(classes) - 5} more" if len(classes) > 5 else ""
    return f"class{'es' * (len(classes) > 1)} {', '.join(labels)}{more}"
