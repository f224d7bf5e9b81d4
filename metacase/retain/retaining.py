"""The last step of the cycle: keep what the trials showed, as a new meta-case."""

from dataclasses import replace
from pathlib import Path

from cbr.errors import InputError
from cbr.evaluation import scoring
from cbr.evaluation.ordering import shuffled
from cbr.runtime.storage import FilePath
from metacase.base.metacases import MetaCase, Outcome
from metacase.base.store import judge_of, load_if_present
from metacase.candidates import Candidate
from metacase.result import Result
from metacase.retain.outcomes import HOPELESS
from metacase.retain.scoring import meta_case_about
from metacase.retrieve.features import description_of

_FIGURES = {
    "accuracy": "accuracy",
    "R squared": "accuracy",
    "balanced accuracy": "balanced_accuracy",
    "weighted accuracy": "weighted_accuracy",
}


def check_retainable(path: FilePath) -> None:
    """Fail before the work is done, if its outcome could not be added to this file."""
    load_if_present(path)
    if not Path(path).resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder is missing. Choose another place.")


def meta_case_of(result: Result) -> MetaCase:
    """Return the maintained case base as a meta-case."""
    k, seed = result.asked.baseline.k, result.asked.random_state
    cases = shuffled(result.cases, seed)
    file = cases.origin.file if cases.origin else ""
    about = meta_case_about(cases, dataset=file, family=file, split=seed, k=k)
    return replace(
        about,
        dataset=file or about.fingerprint,
        family=file or about.fingerprint,
        judged_by=judge_of(result.asked),
        features=description_of(cases, k, seed),
        results=_outcomes(result),
    )


def _outcomes(result: Result) -> dict[Candidate, Outcome]:
    """Return each candidate's trial or, with no trials, the evidence for the one applied."""
    trials, baseline = result.choice.trials, result.asked.baseline
    figure = _FIGURES[result.evidence.measure]
    if trials.empty:
        deleted = scoring.percent_deleted(result.edit.kept)
        return {
            baseline: {"deleted": 0.0, figure: result.evidence.before},
            result.candidate: {"deleted": deleted, figure: result.evidence.after},
        }
    unedited_accuracy = min(max(trials["accuracy"].iloc[0] + trials["loss"].iloc[0], 0), 100)
    outcomes: dict[Candidate, Outcome] = {baseline: {"deleted": 0.0, figure: unedited_accuracy}}
    for candidate, trial in zip(trials.index, trials.to_dict("records"), strict=True):
        outcomes[candidate] = {"deleted": trial["deleted"], figure: trial["accuracy"]}
        if "loss_bound" in trial:
            bound = min(trial["loss_bound"], HOPELESS)
            outcomes[candidate] = {**outcomes[candidate], "loss_bound": bound}
    return outcomes
