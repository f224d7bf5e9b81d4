"""Fitted metrics and case bases as records that an archive can hold."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.cases.casebase import CaseBase
from cbr.cases.stored_schema import SCALARS, schema_from, schema_record
from cbr.cases.table import Table
from cbr.errors import InputError
from cbr.reasoners.thresholds import Threshold
from cbr.runtime.archive import Record
from cbr.search import kernels
from cbr.similarity.encodings import CategoryVectors, Encoding, Fill, Projection, Ranks, UnitLength
from cbr.similarity.fitted import FittedMetric, Fixed
from cbr.similarity.sentences import GivenModel
from cbr.solutions import kind_of

# The keys by which stored files name things. They never change.
_ENCODINGS: dict[str, type[Encoding]] = {
    "unit length": UnitLength,
    "category vectors": CategoryVectors,
    "ranks": Ranks,
    "fill": Fill,
    "projection": Projection,
}
_FORMS = {
    "root of squares": kernels.ROOT_OF_SQUARES,
    "squares": kernels.SQUARES,
    "sum": kernels.SUM,
    "mean of present": kernels.MEAN_OF_PRESENT,
}
_RULE = {
    "span": kernels.SPAN,
    "cap": kernels.CAP,
    "if_missing": kernels.IF_MISSING,
    "weight": kernels.WEIGHT,
}


def metric_record(metric: FittedMetric) -> Record:
    """Return all that a metric has learned."""
    kinds = {kind: key for key, kind in _ENCODINGS.items()}
    return {
        "form": next(key for key, form in _FORMS.items() if form == metric.form),
        "columns": {key: metric.rule[row] for key, row in _RULE.items()},
        "bound": metric.bound,
        "encodings": [{"kind": kinds[type(each)], **vars(each)} for each in metric.encodings],
        "importances": metric.importances,
    }


def metric_from(record: Record) -> FittedMetric:
    """Undo ``metric_record``. Version 1 of a reasoner or a state held it in another form."""
    if "rule" in record:
        record = _metric_record_of_version_1(record)
    encodings = [dict(each) for each in record["encodings"]]
    return FittedMetric(
        form=_FORMS[record["form"]],
        rule=np.array([record["columns"][key] for key in sorted(_RULE, key=_RULE.__getitem__)]),
        bound=record["bound"],
        encodings=tuple(_ENCODINGS[each.pop("kind")](**each) for each in encodings),
        importances=record["importances"],
    )


def _metric_record_of_version_1(record: Record) -> Record:
    """It named things by their positions, and an encoding by its class."""
    kinds = {"UnitLength": "unit length", "CategoryVectors": "category vectors"}
    kinds |= {"Ranks": "ranks", "Fill": "fill", "Projection": "projection"}
    return record | {
        "form": ("root of squares", "squares", "sum", "mean of present")[record["form"]],
        "columns": dict(zip(("span", "cap", "if_missing", "weight"), record["rule"], strict=True)),
        "encodings": [each | {"kind": kinds[each["kind"]]} for each in record["encodings"]],
    }


def check_can_be_saved(cases: CaseBase) -> None:
    """Refuse cases that no file of a reasoner can hold."""
    if not cases.measures_values:
        raise InputError(
            "A similarity of your own cannot be saved. Store the kept cases, and give it again."
        )
    if not cases.solutions.are_scalar:
        raise InputError(
            "Only a reasoner of classes or numbers can be saved. Store the kept cases instead."
        )


def cases_record(cases: CaseBase) -> Record:
    """Return the cases with their metric as it is now fitted."""
    check_can_be_saved(cases)
    metric = replace(cases.fitted_metric, bound=cases.largest_distance)
    schema, values = cases.schema.pruned(cases.values, learned_categories(metric))
    return {
        "task": cases.task,
        "schema": schema_record(schema),
        "values": values,
        "labels": _vector(cases.labels, "a label"),
        "ids": _vector(cases.ids),
        "texts": None if cases.texts is None else _vector(cases.texts),
        "metric_name": cases.metric,
        "metric": metric_record(metric),
    }


def cases_from(record: Record, model: GivenModel | None = None) -> CaseBase:
    """Undo ``cases_record``. The metric stays as it was, whatever is done with the cases.

    ``model`` says where their sentence model now is.
    """
    schema, metric = schema_from(record["schema"]), metric_from(record["metric"])
    schema, values = schema if model is None else schema.with_model(model), record["values"]
    encoded = values[:1]
    for encoding in metric.encodings:
        encoded = encoding(encoded)
    # The kernels trust these shapes.
    if values.shape[1] != len(schema.names) or metric.rule.shape[1:] != encoded.shape[1:]:
        raise ValueError("the metric does not fit the cases")
    labels, ids = _array(record["labels"]), _array(record["ids"])
    table, texts = Table(values, schema), record.get("texts")
    cases = CaseBase(table, kind_of(record["task"])(labels), ids=ids, texts=texts)
    return cases.measured_by(record["metric_name"], Fixed(metric))


def threshold_record(threshold: Threshold) -> Record:
    """Return the arguments of a ``Threshold``."""
    return {name: getattr(threshold, name) for name in ("value", "match", "out_of_scope")}


def learned_categories(metric: FittedMetric) -> dict[int, int]:
    """Return, by column, for how many of its first categories a metric holds a vector."""
    return {
        int(column): len(table) - 2
        for encoding in metric.encodings
        if isinstance(encoding, CategoryVectors)
        for column, table in zip(encoding.columns, encoding.tables, strict=True)
    }


def as_classes(labels: Array) -> Any:
    """Return labels so that numbers among them are taken for classes, however many differ."""
    if pd.api.types.infer_dtype(labels) not in ("integer", "floating"):
        return labels
    return pd.Categorical(labels)


def _vector(values: Array, what: str | None = None) -> object:
    """An id of an unusual type becomes its text. Anything else must come back as it is."""
    if values.dtype != object:
        return values
    unusual = [each for each in values if not isinstance(each, SCALARS)]
    if unusual and what:
        raise InputError(f"Cannot save {unusual[0]!r} as {what}. Give it as text or as a number.")
    return [each if isinstance(each, SCALARS) else str(each) for each in values]


def _array(vector: Any) -> Array:
    return vector if isinstance(vector, np.ndarray) else np.array(vector, dtype=object)
