"""A twentieth of a bank of embeddings, by ``maintain`` and by the usual ways to pick one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from cbr.cases.casebase import CaseBase
from cbr.reasoners.classifier import KNNClassifier
from cbr.runtime.runner import Workers
from cbr.solutions import CLASSIFICATION
from metacase.base.store import shipped
from metacase.retain.datasets import DataSet
from metacbr import maintain
from studies.output import Output
from studies.running import run_each
from studies.shipped import embeddings_in
from studies.splits import without_its_family

_SHARE = 0.05

Picker = Callable[[np.ndarray, int], np.ndarray]  # From one class's vectors, so many vectors.


def facility_location(vectors: np.ndarray, count: int) -> np.ndarray:
    """Add, each time, the vector that most raises everyone's similarity to their nearest pick."""
    similarities, picks = vectors @ vectors.T, []
    nearest = np.full(len(vectors), -1, similarities.dtype)
    for _ in range(count):
        picks.append(np.maximum(similarities, nearest).sum(axis=1).argmax())
        nearest = np.maximum(nearest, similarities[picks[-1]])
    return vectors[picks]


_PICKERS: dict[str, Picker] = {
    "random": lambda vectors, count: np.random.default_rng(0).permutation(vectors)[:count],
    "facility location": facility_location,
    "k-means centroids": lambda X, count: KMeans(count, random_state=0).fit(X).cluster_centers_,
}


def _by_class(pick: Picker, cases: CaseBase) -> CaseBase:
    vectors = cases.values / np.linalg.norm(cases.values, axis=1, keepdims=True)
    counts = np.maximum(np.round(_SHARE * cases.class_sizes).astype(int), 1)
    picked = [pick(vectors[cases.codes == code], count) for code, count in enumerate(counts)]
    return CaseBase(np.vstack(picked), pd.Categorical(np.repeat(cases.classes, counts)), "cosine")


def _on_dataset(folder: Path, seed: int, dataset: DataSet) -> dict[str, float]:
    cases = dataset.load()
    with np.load(folder / f"{dataset.name}.npz") as stored:
        test = CaseBase(stored["X_test"].astype(np.float32), stored["y_test"], "cosine")

    def run(base: str = CLASSIFICATION, **options: Any) -> Any:
        meta = without_its_family(shipped(base), dataset)
        return maintain(cases, aggressive=True, meta=meta, random_state=seed, **options).reasoner

    size = f"{100 * _SHARE:g}%"
    reasoners = {f"every case, {k}-NN": KNNClassifier(k).fit(cases) for k in (1, 3)}
    for name, pick in _PICKERS.items():
        picked = _by_class(pick, cases)
        reasoners |= {f"{name}, {k}-NN": KNNClassifier(k).fit(picked) for k in (1, 3)}
    reasoners |= {f"maintain, {k}-NN": run(keep=size, k=k) for k in (1, 3)}
    reasoners["maintain --tune"] = run(f"{CLASSIFICATION}_tuning", keep=size, tune=True)
    return {name: 100 * each.score(test) for name, each in reasoners.items()}


def run_embeddings(output: Output, folder: Path, seed: int, workers: Workers) -> None:
    """Write each method's accuracy on each set's own test split."""
    job, sets, saved = partial(_on_dataset, folder, seed), embeddings_in(folder), output.checkpoints
    run = run_each(job, sets, label="embeddings", settings=seed, folder=saved, workers=workers)
    output.failures(run)
    table = pd.DataFrame(run.results).rename_axis("method")
    table["mean"] = table.mean(axis=1)
    output.table("embeddings", f"Accuracy with {_SHARE:.0%} of the cases", table, 1)
