"""Case bases from ARFF and CSV files."""

import csv
import gzip
import io
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cbr.casebase import CaseBase

SUFFIXES = (".arff", ".csv")
_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:[^'\\]|\\.)*'|"[^"]*"|\S+)\s*(.*)""", re.I)


def read(
    path: str | os.PathLike[str],
    target: str | None = None,
    *,
    task: str = "classification",
    metric: str = "heom",
    **options: Any,
) -> CaseBase:
    """Read a clean ARFF or CSV file."""
    content = Path(path).read_bytes()
    text = (gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content).decode()
    if ".arff" in Path(path).suffixes:
        head, body = re.split(r"(?im)^@data\s*", text)
        declared = _ATTRIBUTE.findall(head)
        rows = csv.reader(io.StringIO(body), quotechar="'", escapechar="\\")
        cells = np.array([row for row in rows if row], dtype=object)
        cells[cells == "?"] = np.nan
        frame = pd.DataFrame(
            {
                name.strip("'\""): column if kind.startswith("{") else column.astype(float)
                for (name, kind), column in zip(declared, cells.T, strict=True)
            }
        )
    else:
        frame = pd.read_csv(io.StringIO(text), float_precision="round_trip")
    labels = frame.pop(target or frame.columns[-1])
    return CaseBase(frame, labels, metric, task, **options)
