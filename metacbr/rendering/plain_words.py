"""The report's table of measures."""

from typing import Any

import numpy as np

from complexity import describe
from metacase.result import Result
from metacase.retrieve.features import sample_of
from metacbr.describing import explained


def measures_in_words(result: Result) -> list[dict[str, Any]]:
    """Return each measure's meaning and value, the known range, and its place in that range."""
    seed, rows = result.options["random_state"], []
    measures = describe(sample_of(result.cases, seed), random_state=seed)
    # This one counts the cases, so a sample's would be false.
    measures.loc["T2", "value"] = describe(result.cases, "T2")["value"].item()
    for key, measure in explained(measures, result.meta).iterrows():
        row = {"key": key, "meaning": measure["meaning"], "value": f"{measure['value']:.4g}"}
        row |= {"place": None, "verdict": measure["verdict"] or "nothing to compare"}
        if np.isnan(measure["value"]):
            row |= {"value": "", "verdict": measure["note"]}
        elif not np.isnan(measure["rank"]):
            known = result.meta.features[key]
            row |= {
                "place": measure["rank"],
                "low": f"{known.min():.2g}",
                "high": f"{known.max():.3g}",
            }
        rows.append(row)
    return rows
