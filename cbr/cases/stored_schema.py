"""A schema as a part of a stored file. A field at its default is left out."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from cbr.cases.attribute import Attribute, as_categories
from cbr.cases.cells.column import NOMINAL
from cbr.cases.schema import Schema
from cbr.errors import InputError
from cbr.runtime.archive import Record, with_tuples
from cbr.similarity.sentences import SentenceModel

SCALARS = (str, int, float, np.integer, np.floating, np.bool_)


def schema_record(schema: Schema) -> Record:
    """Return a schema as plain dicts and lists."""
    attributes = [_attribute_record(each) for each in schema.attributes]
    return _changed(schema) | {"attributes": attributes, "target": _attribute_record(schema.target)}


def schema_from(record: Record) -> Schema:
    """Undo ``schema_record``."""
    attributes = tuple(map(_attribute_from, record["attributes"]))
    parts: Record = {"attributes": attributes, "target": _attribute_from(record["target"])}
    return Schema(**with_tuples(record) | parts)


def schema_record_of_version_1(
    parsing: str, categories: Sequence[Iterable[object] | None], classes: Iterable[object]
) -> Record:
    """Return the record of a schema that version 1 of a reasoner or a state kept in three parts.

    ``categories`` are by column of values.
    """
    record, at = json.loads(parsing), 0
    del record["version"]
    for attribute in record["attributes"]:
        attribute["categories"] = categories[at]
        if "model" in attribute:
            attribute["model"] = {
                "name": attribute["model"],
                "signature": attribute.pop("signature"),
            }
        at += attribute.get("width", 1)
    if record["target"]["kind"] == NOMINAL:
        record["target"]["categories"] = classes
    for attribute in [*record["attributes"], record["target"]]:
        for follows_from_the_categories in ("spellings", "type"):
            attribute.pop(follows_from_the_categories, None)
    return record


def _attribute_record(attribute: Attribute) -> Record:
    record = _changed(replace(attribute, categories=None))
    if attribute.model is not None:
        record["model"] = _changed(replace(attribute.model, function=None))
    if attribute.categories is None:
        return record
    for each in attribute.categories:
        if not isinstance(each, SCALARS):
            what = f"a category of {attribute.name!r}" if attribute.name else "a label"
            raise InputError(f"Cannot save {each!r} as {what}. Give it as text or as a number.")
    return record | {"categories": list(attribute.categories)}


def _attribute_from(record: Record) -> Attribute:
    known = record.get("categories")
    if (known is not None) != (record["kind"] == NOMINAL):
        raise ValueError("only a nominal attribute has categories")
    parts: Record = {"categories": None if known is None else as_categories(known)}
    if "model" in record:
        parts["model"] = SentenceModel(**with_tuples(record["model"]), function=None)
    return Attribute(**with_tuples(record) | parts)


def _changed(part: Any) -> Record:
    given = ((each, getattr(part, each.name)) for each in fields(part))
    return {each.name: value for each, value in given if value != each.default}
