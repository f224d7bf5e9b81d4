"""Case bases from files, and back into them.

A format's module turns bytes into a ``Grid`` of cells. ``columns`` decides what each column is,
``casefile`` makes the case base, and ``writing`` gives the records back.
"""

from cbr.files.casefile import CaseFile, load, read, summary_lines
from cbr.files.formats.detection import SUFFIXES
from cbr.files.writing import check_outputs, table_bytes

__all__ = ["SUFFIXES", "CaseFile", "check_outputs", "load", "read", "summary_lines", "table_bytes"]
