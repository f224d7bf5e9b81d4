"""Fitted metrics and case bases as records that an archive can hold."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from cbr.arrays import Array
from cbr.cases.casebase import CaseBase
from cbr.cases.stored_schema import SCALARS, schema_from, schema_record
from cbr.cases.table import Table
from cbr.errors import InputError
from cbr.runtime.archive import Record
from cbr.search.kernels import MATRIX
from cbr.similarity.encodings import CategoryVectors, Encoding
from cbr.similarity.fitted import FittedMetric, Fixed
from cbr.solutions import kind_of

_ENCODINGS = {kind.__name__: kind for kind in get_args(Encoding)}


def metric_record(metric: FittedMetric) -> Record:
    """Return all that a metric has learned."""
    encodings = [{"kind": type(each).__name__, **vars(each)} for each in metric.encodings]
    return {**vars(metric), "encodings": encodings}


def metric_from(record: Record) -> FittedMetric:
    """Undo ``metric_record``."""
    encodings = [dict(each) for each in record["encodings"]]
    made = tuple(_ENCODINGS[each.pop("kind")](**each) for each in encodings)
    fields: Record = record | {"encodings": made}
    return FittedMetric(**fields)


def cases_record(cases: CaseBase) -> Record:
    """Return the cases with their metric as it is now fitted."""
    if not cases.measures_values:
        raise InputError(
            "A similarity of your own cannot be saved. Store the kept cases, and give it again."
        )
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


def cases_from(record: Record) -> CaseBase:
    """Undo ``cases_record``. The metric stays as it was, whatever is done with the cases."""
    schema, metric = schema_from(record["schema"]), metric_from(record["metric"])
    values = record["values"]
    encoded = values[:1]
    for encoding in metric.encodings:
        encoded = encoding(encoded)
    # The kernels trust these shapes.
    fits = values.shape[1] == len(schema.names)
    if not (fits and metric.rule.shape == (4, encoded.shape[1]) and metric.form in range(MATRIX)):
        raise ValueError("the metric does not fit the cases")
    labels, ids = _array(record["labels"]), _array(record["ids"])
    table, texts = Table(values, schema), record.get("texts")
    cases = CaseBase(table, kind_of(record["task"])(labels), ids=ids, texts=texts)
    return cases.measured_by(record["metric_name"], Fixed(metric))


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
