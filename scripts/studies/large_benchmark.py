"""The whole job from the example to a million cases, beside the imports or one exact search."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from studies.benchmark import Cost, as_csv, command, cost, process

_WIDTH, _CLASSES, _NOISE, _BLOCK = 384, 77, 0.025, 50_000
_RUNS = 3  # A short job is timed by the quickest of so many, which leaves out any compiling.
_WRITE_CASES = Path(__file__).parents[2] / "examples" / "write_cases.py"
_COLUMNS = ["work", "seconds", "MiB", "deleted %", "loss", "unit", "its seconds", "ratio", "target"]
Row = dict[str, Any]


def _seeds(data: Path | None) -> tuple[np.ndarray, np.ndarray]:
    """Return real sentence vectors if they are at hand, and else clusters of like shape."""
    if data is not None:
        with np.load(data / "embeddings" / "banking77.npz") as stored:
            return stored["X_train"].astype(np.float32), stored["y_train"]
    random, labels = np.random.default_rng(0), np.arange(10_000) % _CLASSES
    centres = random.normal(size=(_CLASSES, _WIDTH))
    vectors = centres[labels] + 3 * random.normal(size=(len(labels), _WIDTH))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), labels


def _around(vectors: np.ndarray, labels: np.ndarray, rows: int) -> Iterator[tuple[Any, Any]]:
    """Yield blocks of vectors, each about as far from a real one as real neighbours are."""
    random = np.random.default_rng(0)
    for start in range(0, rows, _BLOCK):
        drawn = random.integers(len(labels), size=min(_BLOCK, rows - start))
        block = vectors[drawn] + _NOISE * random.standard_normal((len(drawn), _WIDTH), np.float32)
        yield block / np.linalg.norm(block, axis=1, keepdims=True), labels[drawn]


def _as_parquet(blocks: Iterator[tuple[Any, Any]], path: Path) -> Path:
    schema = pa.schema({"embedding": pa.list_(pa.float32(), _WIDTH), "label": pa.string()})
    with pq.ParquetWriter(path, schema, compression="none", use_dictionary=False) as writer:
        for vectors, labels in blocks:
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), _WIDTH)
            writer.write_table(pa.table([column, labels.astype(str)], schema=schema))
    return path


def _maintain(path: Path, folder: Path, runs: int = 1, cache: Path | None = None) -> Row:
    output = folder / f"kept{''.join(path.suffixes).removesuffix('.gz')}"
    arguments = ("-m", "metacbr", "maintain", path, "-o", output, "--force", "--json")
    tried = [process(*arguments, cache=cache) for _ in range(runs)]
    printed, spent = min(tried, key=lambda each: each[1])
    result = json.loads(printed)
    figures = {"deleted %": result["deleted_percent"], "loss": result["evidence"]["loss"]}
    return _spent(spent) | figures


def _spent(spent: Cost) -> Row:
    return {"seconds": spent[0], "MiB": spent[1]}


def _row(work: str, ours: Row, unit: str, seconds: float, most: float) -> Row:
    ratio = {"unit": unit, "its seconds": seconds, "ratio": ours["seconds"] / seconds}
    return {"work": work, **ours, **ratio, "target": most}


def _imports() -> tuple[str, float]:
    return "imports", command("-c", "import pandas, sklearn.neighbors", runs=_RUNS)[0]


def _recommending(rows: int, shape: str) -> Row:
    ours, whole = (cost(work, rows, shape) for work in ("recommend", "maintain"))
    return _row(f"recommend(), {rows:,}", _spent(ours), "maintain()", whole[0], 1 / 3)


def _example(data: Path | None, scale: float, folder: Path) -> Iterator[Row]:
    process(_WRITE_CASES, folder=folder)
    path, saved, query = folder / "cases.csv", folder / "reasoner.npz", folder / "query.csv"
    cases, imports = pd.read_csv(path, index_col="id"), _imports()
    cache = folder / "kernels"  # Empty, until the first run fills it.
    yield _row(f"first use, {len(cases)}", _maintain(path, folder, 1, cache), *imports, 6)
    yield _row(f"CSV to CSV, {len(cases)}", _maintain(path, folder, _RUNS, cache), *imports, 1.7)

    labels, forced = cases.pop("diagnosis"), ("-o", folder / "out.csv", "--force")
    cases[:1].to_csv(query)
    process("-m", "metacbr", "maintain", path, "--save", saved, *forced)
    ours = command("-m", "metacbr", "predict", saved, query, *forced, runs=_RUNS)
    yield _row("predict, one query", _spent(ours), *imports, 1.2)

    np.savez(arrays := folder / "cases.npz", X=cases, y=labels.to_numpy(str))
    yield _recommending(len(cases), str(arrays))


def _credit(data: Path | None, scale: float, folder: Path) -> Iterator[Row]:
    if data is not None:
        ours = _maintain(data / "classification" / "credit-g.arff.gz", folder, _RUNS)
        yield _row("ARFF, credit-g", ours, *_imports(), 4)


def _table(data: Path | None, scale: float, folder: Path) -> Iterator[Row]:
    rows = int(scale * 10_000)
    ours = _maintain(as_csv(rows, "classes", folder), folder, _RUNS)
    yield _row(f"CSV to CSV, {rows:,}", ours, "one pass", cost("one pass", rows)[0], 12)
    yield _recommending(rows, "classes")


def _large_tables(data: Path | None, scale: float, folder: Path) -> Iterator[Row]:
    large, huge = (int(scale * rows) for rows in (100_000, 1_000_000))
    _maintain(as_csv(4000, "classes", folder), folder)  # Compiles the kernels.
    one_pass = f"one pass over {large:,}", cost("one pass", large)[0]
    for rows, most in ((large, 1.5), (huge, 15)):
        ours = _maintain(as_csv(rows, "classes", folder), folder)
        yield _row(f"CSV to CSV, {rows:,}", ours, *one_pass, most)


def _vectors(data: Path | None, scale: float, folder: Path) -> Iterator[Row]:
    vectors, labels = _seeds(data)
    rows = int(scale * len(labels))
    np.savez(real := folder / "real.npz", X=vectors[:rows], y=labels[:rows])
    exact = cost("faiss", rows, str(real))[0]
    for work, title, most in (("cosine graph", "graph", 1), ("maintain vectors", "maintain()", 6)):
        ours = _spent(cost(work, rows, str(real)))
        yield _row(f"{title}, {rows:,} x {_WIDTH}", ours, "faiss", exact, most)


def _many_vectors(data: Path | None, scale: float, folder: Path) -> Iterator[Row]:
    vectors, labels = _seeds(data)
    large, huge = (int(scale * rows) for rows in (100_000, 1_000_000))
    X, y = map(np.concatenate, zip(*_around(vectors, labels, large), strict=True))
    np.savez(many := folder / "many.npz", X=X, y=y)
    exact = cost("faiss", large, str(many))[0]
    ours = _spent(cost("cover", large, str(many)))
    yield _row(f"cover, {large:,} x {_WIDTH}", ours, "faiss", exact, 2)
    ours = _maintain(_as_parquet(_around(vectors, labels, huge), folder / "huge.parquet"), folder)
    yield _row(f"Parquet, {huge:,} x {_WIDTH}", ours, f"faiss over {large:,}", exact, 12)


JOBS = {
    "example": _example,
    "credit-g": _credit,
    "table": _table,
    "vectors": _vectors,
    "large-tables": _large_tables,
    "many-vectors": _many_vectors,
}


def whole_jobs(names: Iterable[str], data: Path | None, scale: float) -> pd.DataFrame:
    """Return each job's time and memory, its ratio to a unit of work, and the target for that."""
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for name in names for row in JOBS[name](data, scale, Path(folder))]
    table = pd.DataFrame(rows, columns=_COLUMNS).set_index("work")
    return table.assign(met=np.where(table["ratio"] <= table["target"], "yes", "NO"))
