"""A case base, with its fitted metric, as a part of a stored file."""

from dataclasses import replace
from typing import Any

import numpy as np

from cbr.arrays import Array
from cbr.cases.casebase import CaseBase
from cbr.cases.stored_schema import SCALARS, schema_from, schema_record
from cbr.cases.table import Table
from cbr.errors import InputError
from cbr.runtime.archive import Record
from cbr.similarity.fitted import Fixed
from cbr.similarity.sentences import GivenModel
from cbr.similarity.stored_metric import metric_from, metric_record
from cbr.solutions import kind_of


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
    schema, values = cases.schema.pruned(cases.values, metric.learned_categories)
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
