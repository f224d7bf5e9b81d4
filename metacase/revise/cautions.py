"""What the owner of a maintained case base should be told, in sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.errors import listed
from cbr.similarity.registry import LEARNERS
from maintenance.chains import steps_of
from maintenance.guarded_editing import takes_a_size
from maintenance.irreplaceable import in_conflict
from maintenance.registry import EDITORS
from maintenance.sized import SizedEditor
from metacase.retrieve.advice import Recommendation
from metacase.revise.attempt import Attempt
from metacase.revise.choice import Chooser
from metacase.revise.coverage import about_thresholds

_NOTABLE_GAIN = 4
_NOTHING_EXPLAINED = 1  # Points of R squared.
_RARE, _FEW_TESTED = 0.1, 50  # A class's share of the cases, and its held-out cases.
_MOST_NAMED = 5


def cautions(
    chooser: Chooser, attempt: Attempt, recommendation: Recommendation | None
) -> Iterator[str]:
    """Yield the warnings about a run, the weightiest first."""
    evidence, cases = attempt.evidence, chooser.scheme.cases
    yield from _about_targets(cases, attempt)
    yield from _about_conflicts(cases, attempt)
    yield from about_thresholds(evidence.routing, evidence.matching_thresholds)
    yield from _about_the_objective(chooser, attempt)
    yield from _about_classes(evidence.classes)
    yield from _about_the_evidence(chooser, attempt)
    yield from _about_the_editor(chooser, attempt)
    if chooser.scheme.note:
        yield chooser.scheme.note
    failures = dict.fromkeys(chooser.trials.failures.values())
    yield from (f"{failure} It was passed over." for failure in failures)
    if recommendation is not None:
        yield from recommendation.warnings
        yield from EDITORS.failures.values()
    if chooser.options.tune:
        yield from LEARNERS.failures.values()


def tuning_hint(attempt: Attempt) -> str | None:
    """Say so if the meta-case base expects tuning to gain much."""
    advice = attempt.choice.advice
    if advice is None or not advice.gain_from_tuning >= _NOTABLE_GAIN:
        return None
    return f"Similar case bases gained about {advice.gain_from_tuning:.0f} points from --tune."


def _about_targets(cases: CaseBase, attempt: Attempt) -> Iterator[str]:
    evidence = attempt.evidence
    if len(extreme := cases.solutions.extremes()):
        named = ", ".join(f"{cases.targets[at]:g} (id {cases.ids[at]})" for at in extreme[:3])
        yield (
            f"Extreme targets make up nearly all the squared error: {named}. R squared then says "
            "nothing of the other cases, so go by the median error. If they are errors or stand "
            "for a missing value, correct them and run again."
        )
    if _predicts_nothing(attempt):
        target = f"'{cases.origin.target}'" if cases.origin else "the target"
        so = "every case was kept" if attempt.delivered.edit.kept.all() else "the edit is arbitrary"
        yield (
            f"The whole case base predicts {target} no better than chance. There is nothing to "
            f"edit by, so {so}. The target may be the wrong column: name another with --target."
        )
    elif cases.solutions.is_averaged and evidence.before < _NOTHING_EXPLAINED:
        yield (
            "The whole case base predicts nothing: it does no better than the mean target. So a "
            "small loss does not show that the kept cases are any good."
        )


def _about_conflicts(cases: CaseBase, attempt: Attempt) -> Iterator[str]:
    if (conflicting := in_conflict(cases)).any():
        gone = np.count_nonzero(conflicting & ~attempt.delivered.edit.kept)
        fate = f"This edit deleted {gone:,} of them unreviewed" if gone else "All of them were kept"
        yield (
            f"{conflicting.sum():,} cases are in conflict: another has nearly the same problem and "
            f"a different solution. {fate}. `metacbr conflicts` lists them for review."
        )


def _predicts_nothing(attempt: Attempt) -> bool:
    evidence, candidate = attempt.evidence, attempt.delivered.candidate
    return evidence.sufficient and not evidence.beats_chance and not candidate.may_learn_more


def _about_the_objective(chooser: Chooser, attempt: Attempt) -> Iterator[str]:
    keep, delivered = chooser.options.keep, attempt.delivered
    keeps_all = delivered.edit.kept.all()
    if first := attempt.rejected:
        instead = "every case was kept" if keeps_all else "a safer set was chosen and checked"
        worse = first.evidence.worse
        fallen = worse.iloc[worse["clearly"].argmax()]
        yield (
            f"The first choice took {fallen['figure']} from {fallen['before']:.1f} to "
            f"{fallen['after']:.1f}, so {instead}."
        )
    elif chooser.objective.keeps_limits and keeps_all and not _predicts_nothing(attempt):
        yield (
            "No edit could be shown to be harmless, so every case was kept. To accept some loss, "
            "raise --max-loss or give --keep."
        )
    if keep is not None and delivered.count > (delivered.candidate.size(delivered.cases) or np.inf):
        yield (
            f"The guards outranked --keep {keep}: {delivered.count:,} labelled cases "
            "stay, since pinned cases and a few of each class always do."
        )


def _about_the_evidence(chooser: Chooser, attempt: Attempt) -> Iterator[str]:
    evidence = attempt.evidence
    if not evidence.sufficient:
        yield (
            f"With {evidence.cases} held-out cases there are too few to tell: the "
            f"{evidence.measure} is a rough guess."
        )
    if chooser.copies:
        yield (
            f"{chooser.copies:,} case{'s repeat' if chooser.copies > 1 else ' repeats'} another "
            "record, exactly or nearly. Copies were kept on one side of every split, so that none "
            "was tested on itself."
        )


def _about_the_editor(chooser: Chooser, attempt: Attempt) -> Iterator[str]:
    candidate, cases = attempt.delivered.candidate, chooser.scheme.cases
    editor = candidate.build()
    if candidate.k > 1 and any(step.only_1nn for step in steps_of(editor)):
        yield f"{candidate} suits only 1-NN, and k is {candidate.k}."
    if chooser.options.keep is not None and not takes_a_size(editor):
        yield f"{candidate} takes no size, so its result was cut, or topped up, to fit."
    sized = (step for step in steps_of(editor) if isinstance(step, SizedEditor))
    count = attempt.delivered.count
    searched = min((step.most_searched(cases, count) for step in sized), default=len(cases))
    if len(cases) > searched:
        yield (
            f"The search worked on a sample of about {searched:,} cases. The figures come from "
            "exact searches."
        )


def _about_classes(classes: pd.DataFrame) -> Iterator[str]:
    if len(lost := classes[classes["cases_after"] == 0]):
        yield f"Lost altogether, with the guards off: {_named(lost)}."
    before = classes["recall_before"]
    if len(unknown := classes[before.isna()]):
        yield f"The accuracy of {_named(unknown)} cannot be estimated: there are too few cases."
    sizes = classes["cases_before"]
    is_rare = sizes < _RARE * np.max(sizes.to_numpy(), initial=0)
    if len(doubtful := classes[is_rare & before.notna() & (classes["tested"] < _FEW_TESTED)]):
        yield (
            f"The recall of {_named(doubtful)} rests on {doubtful['tested'].max()} cases or fewer, "
            "so it may truly have moved either way. Go by its interval."
        )


def _named(classes: pd.DataFrame) -> str:
    labels = listed((f"'{label}'" for label in classes["label"]), _MOST_NAMED)
    return f"class{'es' * (len(classes) > 1)} {labels}"
