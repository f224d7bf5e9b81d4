"""A fitted metric as a part of a stored file."""

import numpy as np

from cbr.runtime.archive import Record
from cbr.search import kernels
from cbr.similarity.encodings import CategoryVectors, Encoding, Fill, Projection, Ranks, UnitLength
from cbr.similarity.fitted import FittedMetric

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
