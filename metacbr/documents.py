"""Results as plain data. The JSON output is this, and the terminal and the report render it."""

import math
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from metacbr import __version__
from metacbr.terminal import Document

if TYPE_CHECKING:
    from metacase.result import Result
    from metacase.retrieve.advice import Recommendation

NULLS = "null stands for a value that is undefined or infinite"
_METRICS = {
    "heom": "heom (Euclidean distance, with numbers scaled by their range)",
    "manhattan": "Manhattan distance, with numbers scaled by their range",
    "function": "your own function",
    "precomputed": "your own matrix",
}


def plain(value: Any) -> Any:
    """Return a value in the types of strict JSON: a table is a list of rows, and NaN is None."""
    if isinstance(value, pd.DataFrame):
        return plain(value.to_dict("records"))
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        return value.tolist()
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(plain, value))
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def of_recommendation(advice: "Recommendation") -> Document:
    """Return the ranking, and what it rests on."""
    parts = ["deletable", "likely_editor", "best", "ranking", "similar", "compared_by"]
    parts += ["features", "warnings"]
    return plain({name: getattr(advice, name) for name in parts} | {"note": NULLS})


def of_result(result: "Result") -> Document:
    """Return the outcome of ``maintain``, with all that is needed to repeat the run."""
    cases, evidence, advice = result.cases, result.evidence, result.recommendation
    total, kept, weights = len(cases) + len(cases.unlabelled), result.kept, result.weights
    figures = {field.name: getattr(evidence, field.name) for field in fields(evidence)}
    if routing := evidence.routing:
        figures["routing"] = vars(routing) | {"threshold": routing.threshold.value}
    return plain(
        {
            "editor": result.editor,
            "cases_before": total,
            "cases_after": len(kept),
            "deleted_percent": 100 - 100 * len(kept) / total,
            "accuracy_before": evidence.before,
            "accuracy_after": evidence.after,
            "evidence": figures | {"sufficient": evidence.sufficient},
            "reasoner": _reasoner(result),
            "weights": None if weights is None else weights.rename_axis("attribute").reset_index(),
            "trials": result.trials,
            "recommendation": advice and of_recommendation(advice),
            "guarded": result.guarded,
            "warnings": result.warnings,
            "hint": result.hint,
            "options": {"task": cases.task, "metric": cases.metric, **result.options},
            "version": __version__,
            "objective": result.asked.objective.description,
            "max_loss": result.asked.objective.max_loss,
            "kept": kept,
            "kept_ids": result.kept_ids,
            "deleted_ids": result.deleted_ids,
            "note": NULLS,
        }
    )


def _reasoner(result: "Result") -> Document:
    """Return what the figure after assumes."""
    candidate, cases = result.candidate, result.cases
    similarity = _METRICS.get(cases.metric, cases.metric)
    if candidate.similarity is not None:
        similarity = f"a tuned similarity ({candidate.similarity.in_words(cases)})"
    elif len(set(cases.weights)) > 1:
        similarity += ", with your weights"
    told = ("k", "vote", "description", "needs_saving", "is_knn")
    about = {name: getattr(candidate.reasoner, name) for name in told}
    about["own_k"] = result.asked.baseline.k
    threshold = result.evidence.routing and result.evidence.routing.threshold
    about["threshold"], about["match"] = (
        (threshold.value, threshold.match) if threshold else (None, None)
    )
    return {"kind": candidate.reasoner.key, "similarity": similarity, **about}
