"""Our speed beside the peers', in one run. Needs the extra 'benchmark'."""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs, make_classification, make_regression
from sklearn.neighbors import NearestNeighbors

from cbr import files
from cbr.cases.casebase import CaseBase
from cbr.errors import InputError
from cbr.runtime.progress import progress
from complexity import describe
from maintenance.composition import get_editor
from maintenance.editor import edit
from metacbr import maintain, recommend

_NINE = ["F1", "F2", "F3", "F4", "N1", "N2", "N3", "N4", "T1"]
_REGRESSION_PEERS = ["c1", "c2", "c3", "c4", "l1", "l2", "l3", "s1", "s2", "s3", "s4", "t2"]
_AWKWARD = {
    "adult: mixed and missing": "classification/adult.arff.gz",
    "titanic: heavy duplicates": "classification/titanic.arff.gz",
    "plant-margin: 100 classes": "classification/plant-margin.arff.gz",
    "borovecki: 22,283 attributes": "microarray/borovecki.csv.gz",
}
_SCRIPTS = Path(__file__).parents[1]
Cost = tuple[float, float]  # Seconds, and the peak memory of the process in MiB.


def _data(rows: int, shape: str = "classes") -> tuple[Any, Any]:
    if shape.endswith(".npz"):
        with np.load(shape) as stored:
            return stored["X"], stored["y"]
    if shape == "numbers":
        return make_regression(rows, 20, n_informative=10, noise=10, random_state=0)
    if shape == "blobs":
        return make_blobs(rows, 20, centers=2, center_box=(-50, 50), random_state=0)
    if shape == "thin":
        return make_classification(rows, 3, n_informative=3, n_redundant=0, random_state=0)
    return make_classification(rows, 20, n_informative=10, flip_y=0.05, random_state=0)


def _pymfe(X: Any, y: Any) -> None:
    from pymfe.mfe import MFE

    MFE(groups=["complexity"], features=[key.lower() for key in _NINE]).fit(X, y).extract()


def _problexity(X: Any, y: Any) -> None:
    from problexity import regression

    for name in _REGRESSION_PEERS:
        getattr(regression, name)(X, y)


def _imbalanced_learn(X: Any, y: Any) -> None:
    from imblearn.under_sampling import CondensedNearestNeighbour

    CondensedNearestNeighbour(sampling_strategy="all", random_state=0).fit_resample(X, y)


def _search(algorithm: str, X: Any, y: Any) -> None:
    NearestNeighbors(n_neighbors=16, algorithm=algorithm, n_jobs=-1).fit(X).kneighbors()


def _faiss(X: Any, y: Any) -> None:
    import faiss

    index = faiss.IndexFlatIP(X.shape[1])
    index.add(X)
    index.search(X, 17)  # A vector finds itself too.


def _graph(enemies: bool, X: Any, y: Any) -> None:
    near = CaseBase(X, y).neighbourhood
    near.graph(16)
    if enemies:
        near.enemies()


_WORK: dict[str, Callable[[Any, Any], object]] = {
    "pymfe": _pymfe,
    "problexity": _problexity,
    "imbalanced-learn": _imbalanced_learn,
    "one pass": partial(_search, "brute"),
    "k-d tree": partial(_search, "kd_tree"),
    "graph": partial(_graph, False),
    "enemies": partial(_graph, True),
    "faiss": _faiss,
    "cosine graph": lambda X, y: CaseBase(X, y, "cosine").neighbours(16),
    "maintain vectors": lambda X, y: maintain(CaseBase(X, y, "cosine")),
    "maintain": lambda X, y: maintain(CaseBase(X, y)),
    "recommend": lambda X, y: recommend(CaseBase(X, y)),
    "cover": lambda X, y: maintain(CaseBase(X, metric="cosine"), within=0.1),
    "nine": lambda X, y: describe(CaseBase(X, y), _NINE),
    "twelve": lambda X, y: describe(CaseBase(X, y, task="regression")),
}


def _time_here(work: str, rows: int, shape: str) -> float:
    """Return the best of up to three runs, after a small one that loads the code."""
    run = _WORK.get(work) or (lambda X, y: edit(get_editor(work), CaseBase(X, y)))
    X, y = _data(rows, shape)
    times: list[float] = []
    with warnings.catch_warnings(action="ignore"):
        few = slice(None, None, max(len(X) // 300, 1))
        run(X[few], y[few].astype(str) if work == "maintain vectors" else y[few])
        while len(times) < 3 and sum(times) < 5:
            start = time.perf_counter()
            run(X, y)
            times.append(time.perf_counter() - start)
    return min(times)


def process(
    *arguments: object, folder: Path = _SCRIPTS, cache: Path | None = None
) -> tuple[str, Cost]:
    """Run Python, and return what it printed and what it cost. Needs a Unix.

    ``cache`` is a folder for its compiled kernels, in place of the usual one.
    """
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        text=True,
        cwd=folder,
        env=os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {}),
    )
    printed = child.stdout.read() if child.stdout else ""
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise InputError(f"{arguments} failed. The peers need the extra 'benchmark'.")
    mebibytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return printed, (time.perf_counter() - start, mebibytes)


def cost(work: str, rows: int, shape: str = "classes") -> Cost:
    """Time some work in a process of its own. ``shape`` may name an ``.npz`` with X and y."""
    printed, (_, memory) = process("-m", __name__, json.dumps([work, rows, shape]))
    return float(printed), memory


def command(*arguments: object, runs: int = 1) -> Cost:
    """Return the cost of the quickest of some runs of Python."""
    return min(process(*arguments)[1] for _ in range(runs))


def _maintain(path: Path, folder: Path) -> Cost:
    output = folder / f"kept{''.join(path.suffixes).removesuffix('.gz')}"
    return command("-m", "metacbr", "maintain", path, "-o", output, "--force")


def as_csv(rows: int, shape: str, folder: Path) -> Path:
    """Write generated cases."""
    (X, y), path = _data(rows, shape), folder / f"{shape}{rows}.csv"
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(path, index=False)
    return path


def _races(scale: float, folder: Path) -> Iterator[tuple[Any, ...]]:
    """Yield the work, our cost, the peer and its cost, and the most that the ratio may be."""
    small, medium, huge = (int(scale * n) for n in (5000, 20_000, 1_000_000))
    _maintain(as_csv(4000, "classes", folder), folder)  # Compiles the kernels.
    yield f"nine measures, {small:,}", cost("nine", small), "pymfe", cost("pymfe", small), 1 / 30
    ours, peer = (cost(work, small, "numbers") for work in ("twelve", "problexity"))
    yield f"regression measures, {small:,}", ours, "problexity", peer, 1 / 10
    one_pass = "one pass", cost("one pass", medium)
    yield f"graph and enemies, {medium:,}", cost("enemies", medium), *one_pass, 1 / 1.5
    for editor in ("renn", "icf", "cbe", "rc", "drop3"):
        yield f"{editor}, {medium:,}", cost(editor, medium), *one_pass, 2
    yield (
        f"cnn, {small:,}",
        cost("cnn", small),
        "imbalanced-learn",
        cost("imbalanced-learn", small),
        0.01,
    )
    ours, peer = (cost(work, huge, "thin") for work in ("graph", "k-d tree"))
    yield f"graph, {huge:,} x 3", ours, "k-d tree", peer, 2


def races(scale: float) -> pd.DataFrame:
    """Return our time and memory beside each peer's, and whether the ratio meets its target."""
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            (work, *ours, name, *peer, ours[0] / peer[0], most)
            for work, ours, name, peer, most in progress(_races(scale, Path(folder)), "racing")
        ]
    columns = ["work", "seconds", "MiB", "peer", "peer seconds", "peer MiB", "ratio", "target"]
    table = pd.DataFrame(rows, columns=columns).set_index("work")
    met = (table["ratio"] <= table["target"]).map({True: "yes", False: "NO"})
    return table.assign(met=met.where(table["target"].notna(), ""))


def awkward_shapes(data: Path | None, scale: float) -> pd.DataFrame:
    """Return the cost of whole commands on the shapes that break shortcuts."""
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), {}
        paths = {"two separate blobs": as_csv(int(scale * 20_000), "blobs", folder)}
        paths |= {title: data / path for title, path in _AWKWARD.items() if data is not None}
        for title, path in progress(paths.items(), "shapes"):
            cases, start = files.read(path), time.perf_counter()
            edit(get_editor("icf"), cases)
            icf, described = (
                time.perf_counter() - start,
                command("-m", "metacbr", "describe", path),
            )
            rows[title] = (len(cases), icf, *described, *_maintain(path, folder))
    columns = ["cases", "icf s", "describe s", "describe MiB", "maintain s", "maintain MiB"]
    return pd.DataFrame(rows, columns).T.rename_axis("shape")


if __name__ == "__main__":  # Each contender runs in a process of its own, to measure its memory.
    print(_time_here(*json.loads(sys.argv[1])))
