"""What accepting all of an audit's suggestions does to accuracy: as it looks, and as it is."""

from functools import partial

import numpy as np
import pandas as pd

from cbr.cases.casebase import CaseBase
from cbr.runtime.runner import Workers
from maintenance.diagnosis.auditing import audit
from metacase.retain.datasets import DataSet, shuffled_rows
from studies.output import Output
from studies.running import run_each
from studies.wrong_labels import Design, nearest_class

_WRONG, _HELD_OUT = 0.05, 1 / 3
_K = 3


def _accuracies(design: Design, dataset: DataSet) -> dict[str, float]:
    whole, random = dataset.load(), np.random.default_rng([design.seed, 1])
    rows = shuffled_rows(len(whole), design.seed, design.max_rows)
    held_out, cases = map(whole.take, np.split(rows, [round(_HELD_OUT * len(rows))]))
    is_wrong = random.random(len(cases)) < _WRONG
    given = cases.classes[np.where(is_wrong, nearest_class(cases, random), cases.codes)]
    suspects = audit(CaseBase(cases.table, given, cases.metric), design.seed).sort_values("row")
    accepted = np.where(suspects["flagged"], suspects["suggested"], given)
    nearest = cases.retrieve_values(held_out.as_queries(), _K)[0]
    figures = {}
    for when, labels in (("before", given), ("after", accepted)):
        base = CaseBase(cases.table, labels, cases.metric)
        predicted = base.classes[base.predictions(nearest).astype(np.int64)]
        figures[f"own labels, {when}"] = 100 * base.solved(_K).mean()
        figures[f"unseen cases, {when}"] = 100 * np.mean(predicted == held_out.labels)
    return figures


def run_accepting(output: Output, sets: list[DataSet], design: Design, workers: Workers) -> None:
    """Write the accuracy of 3-NN on the case base's own labels, and on true, held-out ones."""
    run = run_each(partial(_accuracies, design), sets, label="accepting", workers=workers)
    output.failures(run)
    means = pd.DataFrame(run.results).mean(axis=1).rename_axis("measured on").to_frame("accuracy")
    output.table("accepting", "Accepting every suggestion", means, 1)
