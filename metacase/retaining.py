"""The last step of the cycle: keep what the trials showed, as a new meta-case."""

from dataclasses import replace
from pathlib import Path

from cbr.errors import InputError
from maintenance import scoring
from maintenance.editor import name_of
from maintenance.guarded_editing import Edit
from metacase.cycle import Cycle
from metacase.evidence import Evidence
from metacase.features import features_of, sample_of
from metacase.learning import BASELINE, identity
from metacase.store import FilePath, MetaCase, MetaCaseBase, add_to_file


def check_retainable(path: FilePath) -> None:
    """Fail before the work is done, if its outcome could not be added to this file."""
    if Path(path).exists():
        MetaCaseBase.load(path)
    elif not Path(path).resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder is missing. Choose another place.")


def retain_outcome(path: FilePath, cycle: Cycle, name: str, edit: Edit, evidence: Evidence) -> None:
    """Add each tried editor's figures or, with no trials, the held-out ones of the one applied."""
    adviser, cases, table = cycle.adviser, cycle.cases, cycle.table
    figures = {BASELINE: (0.0, evidence.before)}
    if table.empty:
        figures[name] = (scoring.percent_deleted(edit.kept), evidence.after)
    else:
        figures = {BASELINE: (0.0, table["accuracy"].iloc[0] + table["loss"].iloc[0])}
        figures |= {str(each): (row["deleted"], row["accuracy"]) for each, row in table.iterrows()}
    outcomes = {}
    for each, (deleted, accuracy) in figures.items():
        known_as = name_of(editor) if (editor := cycle.shortlist.editors.get(each)) else each
        if (
            cycle.rules.share is not None and each != BASELINE
        ):  # Another operation than the bare one.
            known_as += f"+compact(keep={100 * cycle.rules.share:.3g}%)"
        outcomes[known_as] = {"deleted": deleted, adviser.objective.figure: accuracy}
    dataset = cases.origin.get("file", "")
    about = identity(cases, dataset, dataset, adviser.seed, adviser.k)
    features = features_of(sample_of(cases, adviser.seed), adviser.k, adviser.seed)
    case, label = (
        MetaCase(**about, features=features, outcomes=outcomes),
        dataset or about["fingerprint"],
    )
    add_to_file(path, [replace(case, dataset=label, family=label)])
