"""The meta-miner on maintenance workflows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.evaluation import scoring
from cbr.reasoners.saved import SavedReasoner
from cbr.runtime.runner import Workers
from cbr.solutions import CLASSIFICATION
from maintenance.composition import get_editor
from maintenance.editor import edit
from maintenance.usable import check_usable
from metacase.candidates import catalogue
from metacase.retain.datasets import DataSet
from metacase.retrieve.features import RETRIEVAL_MEASURES, features_of
from metacase.retrieve.planning.editors import METHOD, maintenance_domain, workflow_of
from metacase.retrieve.planning.search import name_of_workflow
from studies.output import Output
from studies.planning import Results, report_planning
from studies.running import run_each
from studies.splits import figures_of, yardstick_splits

_K = 3


def _run_all(names: list[str], splits: int, seed: int, dataset: DataSet) -> dict[str, Any]:
    cases, features = dataset.load(), []
    scores: list[list[float]] = []
    check_usable(cases, 10)
    for split, _ in zip(yardstick_splits(cases, seed), range(splits), strict=False):
        features.append(features_of(split.base, _K, seed, RETRIEVAL_MEASURES[CLASSIFICATION]))
        left: dict[str, CaseBase] = {"": split.base}
        scores.append([])
        for name in names:  # Each workflow comes after the one that it extends.
            start, _, step = name.rpartition("+")
            left[name] = left[start].subset(edit(get_editor(step, random_state=seed), left[start]))
            figures = figures_of(
                split, np.isin(split.base.rows, left[name].rows), SavedReasoner(k=_K)
            )
            scores[-1].append(scoring.harmonic_mean(figures["deleted"], figures["accuracy"]))
    return {
        "features": pd.DataFrame(features).median().to_dict(),
        "scores": np.mean(scores, axis=0),
    }


def run_workflows(
    output: Output, sets: list[DataSet], splits: int, seed: int, workers: Workers
) -> None:
    """Run every valid workflow, and tell the planner those that the shipped base has run."""
    domain = maintenance_domain(CLASSIFICATION, _K)
    workflows = list(domain.workflows())
    names = list(map(name_of_workflow, workflows))
    job, settings = partial(_run_all, names, splits, seed), [names, splits, seed]
    run = run_each(
        job, sets, label="workflows", settings=settings, folder=output.checkpoints, workers=workers
    )
    output.failures(run)
    shipped = set(map(workflow_of, catalogue(CLASSIFICATION, _K)))
    results = Results(
        domain,
        workflows,
        [at for at, steps in enumerate(workflows) if steps in shipped],
        pd.DataFrame([each["features"] for each in run.results.values()]).to_numpy(),
        np.array([each["scores"] for each in run.results.values()]),
        np.array([each.family for each in sets if each.name in run.results]),
    )
    table = pd.DataFrame(results.performance, pd.Index(run.results, name="dataset"), names)
    output.table("workflows_by_dataset", None, table)
    report_planning(output, "workflows", results, METHOD, {})
