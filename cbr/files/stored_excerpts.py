"""Excerpts as a state holds them. The keys are described in docs/reference/files.md."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from cbr.cases.cells.column import DATE
from cbr.files import tables
from cbr.files.excerpt import Excerpt, Notation
from cbr.files.formats.delimited import Delimited
from cbr.files.formats.registry import SYNTAXES
from cbr.files.grid import Address
from cbr.runtime.archive import Record, with_tuples


def excerpt_record(excerpt: Excerpt) -> Record:
    """Return an excerpt as plain data and arrays."""
    sink, syntax = pa.BufferOutputStream(), excerpt.syntax
    with pa.ipc.new_stream(sink, excerpt.table.schema) as stream:
        stream.write_table(excerpt.table.combine_chunks())
    keys = {kind: key for key, kind in SYNTAXES.items()}
    return vars(excerpt) | {
        "table": np.frombuffer(sink.getvalue(), np.uint8),
        "target": excerpt.target and excerpt.target._asdict(),
        "notations": {name: each._asdict() for name, each in excerpt.notations.items()},
        "syntax": syntax and {"key": keys[type(syntax)], **asdict(syntax)},
    }


def excerpt_from(stored: Record) -> Excerpt:
    """Undo ``excerpt_record``."""
    table, syntax = pa.ipc.open_stream(stored["table"].tobytes()).read_all(), stored["syntax"]
    table.validate(full=True)
    if syntax and len(stored["spelled"]) != len(table):
        raise ValueError("its records do not fit each other")
    syntax = syntax and with_tuples(syntax)
    rebuilt = {
        "table": table,
        "target": stored["target"] and Address(**with_tuples(stored["target"])),
        "notations": {name: Notation(**with_tuples(x)) for name, x in stored["notations"].items()},
        "syntax": syntax and SYNTAXES[syntax.pop("key")](**syntax),
    }
    return Excerpt(**stored | rebuilt)


def excerpt_of_version_1(form: Mapping[str, Any], rows: list[list[Any]]) -> Excerpt:
    """Return rows that are each a line, or None, and then its cells as they were understood."""
    names, kinds, text, aim = form["names"], form["kinds"], form["text"], form["target"]
    columns = []
    for at, kind in enumerate(kinds, 1):
        cells = [row[at] for row in rows]
        if kind == DATE:  # Each is its text, and its seconds since 1970.
            seconds = np.array([cell and cell[1] for cell in cells], dtype=np.float64)
            moments = np.round(1e6 * seconds).astype("datetime64[us]")
        columns.append(
            pa.array(moments, from_pandas=True) if kind == DATE else tables.array_of(cells)
        )
    syntax = None
    if text and not any(row[0] is None for row in rows):
        separator, quote, escape = text["dialect"]
        syntax = Delimited(
            head=text["head"],
            glue=text["line_end"],
            tail=text["line_end"],
            codec=text["codec"],
            separator=separator,
            quote=quote,
            escape=escape,
            names=tuple(names),
            fields=tuple(text["fields"]),
        )
    return Excerpt(
        table=pa.table(columns, names),
        format="csv" if text else "",
        suffix=form["suffix"],
        target=Address(names[aim], text["fields"][aim] if text else aim),
        notations={
            name: Notation(kind, form["decimal"], is_typed=not pa.types.is_string(cells.type))
            for name, kind, cells in zip(names, kinds, columns, strict=True)
        },
        names=names if form["is_named"] else None,
        syntax=syntax,
        spelled=[row[0] for row in rows] if syntax else (),
    )
