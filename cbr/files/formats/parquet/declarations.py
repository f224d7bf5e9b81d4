"""What pandas and Hugging Face's datasets declare in a file's metadata."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cbr.files import tables

PANDAS, HUGGING_FACE = b"pandas", b"huggingface"
UNNAMED_INDEX = "__index_level_0__"


def index_names(schema: pa.Schema) -> list[str]:
    """Return the columns that are the index of a DataFrame."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return [each for each in index if isinstance(each, str)]


def with_range_index(schema: pa.Schema, size: int) -> tuple[pa.Schema, range | None]:
    """Return the schema with a column for an index that pandas stored only as its bounds.

    Bounds cannot describe some of the rows. An unnamed 0, 1, 2 says nothing, and is left.
    """
    declared = schema.pandas_metadata or {}
    index = next(iter(declared.get("index_columns", [])), None)
    if not isinstance(index, dict) or index.get("kind") != "range":
        return schema, None
    name, values = index["name"], range(index["start"], index["stop"], index["step"])
    if len(values) != size or (name is None and values == range(size)):
        return schema, None
    stored = UNNAMED_INDEX if name is None or str(name) in schema.names else str(name)
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    declared["index_columns"] = [stored]
    declared["columns"].append({"name": name, "field_name": stored, **types})
    schema = schema.append(pa.field(stored, pa.int64()))
    return schema.with_metadata({**schema.metadata, PANDAS: json.dumps(declared)}), values


def class_names(schema: pa.Schema, are_coded: bool = True) -> dict[str, list[str]]:
    """Return, for each column that is a ClassLabel, the names that its numbers stand for."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        features = _datasets_document(schema)["info"]["features"]
        return {
            name: list(map(str, each["names"]))
            for name, each in features.items()
            if isinstance(each, dict)
            and each.get("_type") == "ClassLabel"
            and name in schema.names
            and pa.types.is_integer(schema.field(name).type) == are_coded
        }
    return {}


def named(codes: pa.Array, names: list[str]) -> pa.Array:
    """Return a ClassLabel's cells as names. -1 is no label."""
    return pa.array(names, pa.string()).take(pc.if_else(pc.less(codes, 0), None, codes))


def coded(table: pa.Table, schemas: Iterable[pa.Schema]) -> pa.Table:
    """Undo ``named``. Names that the first schema lacks get the next numbers."""
    declared: list[Mapping[str, list[str]]] = [
        class_names(each, are_coded=False) for each in schemas
    ]
    for name in declared[0]:
        cells = tables.whole(table.column(name)).cast(pa.string())
        known = [each for names in declared for each in names.get(name, [])]
        known = list(dict.fromkeys(known + cells.drop_null().to_pylist()))
        codes = pc.index_in(cells, pa.array(known, pa.string())).fill_null(-1).cast(pa.int64())
        document = _datasets_document(table.schema)
        document["info"]["features"][name]["names"] = known
        metadata = {**table.schema.metadata, HUGGING_FACE: json.dumps(document)}
        table = table.set_column(table.column_names.index(name), name, codes)
        table = table.replace_schema_metadata(metadata)
    return table


def _datasets_document(schema: pa.Schema) -> dict[str, Any]:
    return json.loads(schema.metadata[HUGGING_FACE])
