"""Time the reading and writing of large files, with the memory that they take at their peak."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from studies import output as io

from cbr.files import load

MIB = 2**20
# The format, the rows, the attributes, and the share of the records that is written back.
RUNS = [
    (".csv", 10_000, 20, 0.5),
    (".csv", 1_000_000, 20, 0.5),
    (".parquet", 1_000_000, 384, 0.05),
    (".parquet", 1_000_000, 384, 0.95),
]


def generate(path: Path, rows: int, width: int) -> None:
    """Write normal numbers: as vectors in one row group of Parquet, or in CSV to four places."""
    random = np.random.default_rng(0)
    values = random.standard_normal((rows, width), dtype=np.float32)
    label = {"label": np.array(["a", "b", "c"])[random.integers(3, size=rows)]}
    if path.suffix == ".csv":
        columns = {f"x{at}": values[:, at].astype(np.float64).round(4) for at in range(width)}
        bare = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.table(columns | label), path, bare)
    else:
        vectors = pa.ListArray.from_arrays(np.arange(rows + 1) * width, values.ravel())
        pyarrow.parquet.write_table(pa.table({"embedding": vectors, **label}), path)


def measure(path: Path, share: float) -> dict[str, float]:
    """Read a file and write some of it back. Memory is what is added to that of the imports."""
    before, start = _peak(), time.process_time()
    file = load(path)
    reading, read = _peak() - before, time.process_time()
    kept = np.flatnonzero(np.random.default_rng(0).random(len(file.cases)) < share)
    file.write(kept, path.with_stem("kept"), force=True)
    return {
        "file MiB": path.stat().st_size / MIB,
        "read s": read - start,
        "write s": time.process_time() - read,
        "read MiB": reading,
        "both MiB": _peak() - before,
    }


def _peak() -> float:
    most = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return most / (MIB if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument("--out", default="results/files", help="folder for the results")
    options = parser.parse_args()
    figures, context = {}, multiprocessing.get_context("spawn")
    fresh = ProcessPoolExecutor(1, context, max_tasks_per_child=1)  # Each has a peak of its own.
    with tempfile.TemporaryDirectory() as folder, fresh:
        for suffix, rows, width, share in RUNS:
            size = max(10, round(rows * options.scale))
            path = Path(folder) / f"{size}{suffix}"
            if not path.exists():
                fresh.submit(generate, path, size, width).result()
            name = f"{suffix[1:]}, {size:,} x {width}, {share:.0%} kept"
            figures[name] = fresh.submit(measure, path, share).result()
    title = "CPU time, and peak memory beyond the imports"
    io.Output(options.out).table("files", title, pd.DataFrame(figures).T, 2)


if __name__ == "__main__":
    io.run_script(main)
