"""The whole job on many cases and on embeddings, beside one exact search."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from studies.benchmark import as_csv, cost, process

_WIDTH, _CLASSES, _NOISE, _BLOCK = 384, 77, 0.025, 50_000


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


def _maintain(path: Path, *options: object) -> dict[str, float]:
    output = path.with_name(f"kept{path.suffix}")
    command = ("-m", "metacbr", "maintain", path, "-o", output, "--force", "--json", *options)
    printed, (seconds, memory) = process(*command)
    result = json.loads(printed)
    figures = {"deleted %": result["deleted_percent"], "loss": result["evidence"]["loss"]}
    return {"seconds": seconds, "MiB": memory, **figures}


def _row(work: str, ours: dict[str, float], unit: str, seconds: float, most: float) -> Any:
    ratio = {"unit": unit, "its seconds": seconds, "ratio": ours["seconds"] / seconds}
    return {"work": work, **ours, **ratio, "target": most}


def _on_tables(scale: float, folder: Path) -> Iterator[Any]:
    small, large, huge = (int(scale * rows) for rows in (10_000, 100_000, 1_000_000))
    _maintain(as_csv(4000, "classes", folder), "--max-loss", 1)  # Compiles the kernels.
    path = as_csv(small, "classes", folder)
    usual = _maintain(path)
    yield _row(f"CSV to CSV, {small:,}", usual, "one pass", cost("one pass", small)[0], 25)
    within = _maintain(path, "--max-loss", 1)
    yield _row("the same, --max-loss 1", within, "the default run", usual["seconds"], 2)
    one_pass = f"one pass over {large:,}", cost("one pass", large)[0]
    for rows, most in ((large, 1.5), (huge, 15)):
        ours = _maintain(as_csv(rows, "classes", folder))
        yield _row(f"CSV to CSV, {rows:,}", ours, *one_pass, most)


def _on_vectors(data: Path | None, scale: float, folder: Path) -> Iterator[Any]:
    vectors, labels = _seeds(data)
    rows, large, huge = (int(scale * each) for each in (len(labels), 100_000, 1_000_000))
    np.savez(real := folder / "real.npz", X=vectors[:rows], y=labels[:rows])
    exact = cost("faiss", rows, str(real))[0]
    for work, title, most in (("cosine graph", "graph", 1), ("maintain", "maintain()", 20)):
        ours = dict(zip(("seconds", "MiB"), cost(work, rows, str(real)), strict=True))
        yield _row(f"{title}, {rows:,} x {_WIDTH}", ours, "faiss", exact, most)
    X, y = map(np.concatenate, zip(*_around(vectors, labels, large), strict=True))
    np.savez(many := folder / "many.npz", X=X, y=y)
    exact = cost("faiss", large, str(many))[0]
    ours = dict(zip(("seconds", "MiB"), cost("cover", large, str(many)), strict=True))
    yield _row(f"cover, {large:,} x {_WIDTH}", ours, "faiss", exact, 2)
    ours = _maintain(_as_parquet(_around(vectors, labels, huge), folder / "huge.parquet"))
    yield _row(f"Parquet, {huge:,} x {_WIDTH}", ours, f"faiss over {large:,}", exact, 12)


def large_races(data: Path | None, scale: float) -> pd.DataFrame:
    """Return each job's time and memory, its ratio to a unit of work, and the target for that."""
    rows = []
    with tempfile.TemporaryDirectory() as name:
        for row in (*_on_tables(scale, Path(name)), *_on_vectors(data, scale, Path(name))):
            rows.append(row | {"met": "yes" if row["ratio"] <= row["target"] else "NO"})
    return pd.DataFrame(rows).set_index("work")
