"""Case bases from files, and back into them.

A module in ``formats`` turns bytes into a ``Grid`` of cells, and ``inference`` decides what text
cells mean. ``casefile`` makes the case base, and ``records`` gives its rows back. The decisions
make the case base's ``Schema``, by which ``queries`` reads new cases in the same way.
"""

from cbr.files.casefile import CaseFile, load, read
from cbr.files.formats.registry import SUFFIXES
from cbr.files.queries import read_queries
from cbr.files.records import Records
from cbr.files.summary import summary_lines
from cbr.files.writing import check_outputs, check_tables, table_bytes

__all__ = [
    "SUFFIXES",
    "CaseFile",
    "Records",
    "check_outputs",
    "check_tables",
    "load",
    "read",
    "read_queries",
    "summary_lines",
    "table_bytes",
]
