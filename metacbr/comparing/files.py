"""The folder that a comparison is written to."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cbr.errors import InputError
from cbr.files import check_outputs, table_bytes
from cbr.runtime.storage import write_together
from metacase.base.metacases import MetaCaseBase
from metacase.base.store import load_if_present
from metacase.comparison.findings import Findings
from metacbr.comparing import latex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAVED = "saved-outcomes"  # Its presence marks a folder as one whose files are ours to replace.
NAMES = (
    *("scores.csv", "summary.csv", "friedman.csv", "pairs.csv", "outcomes.csv", "failures.csv"),
    *("scores.tex", "summary.tex", "pairs.tex"),
    *("critical_difference.pdf", "critical_difference.png", "tradeoff.pdf", "tradeoff.png"),
)


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Refuse a folder in which our files would replace the user's, or be read as data sets."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    if any(each.exists() and folder.samefile(each) for each in inputs):
        raise InputError(f"{folder} holds the data sets. Name another folder for the results.")
    paths = [folder / name for name in NAMES]
    check_outputs(paths, inputs, force=True)
    if not (folder / SAVED).is_dir() and (taken := [each for each in paths if each.exists()]):
        raise InputError(f"{taken[0]} exists, and is not a comparison's. Name another folder.")


def prepare_store(folder: Path) -> Path:
    """Return the file for the folder's outcomes. One that cannot be read is begun afresh."""
    path = folder / SAVED / "outcomes.json"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make {folder}: {error.strerror}. Choose another folder."
        ) from error
    try:
        load_if_present(path)
    except InputError:
        MetaCaseBase().save(path)
    return path


def write(folder: Path, findings: Findings, figures: Mapping[str, "Figure"]) -> list[Path]:
    """Replace all the files together, so that they are always of one run."""
    overall = findings.friedman._asdict() | {"critical_difference": findings.critical_difference}
    tables = {
        "scores.csv": findings.scores.reset_index(allow_duplicates=True),
        "summary.csv": findings.summary.reset_index(),
        "friedman.csv": pd.DataFrame([{"score": findings.score} | overall]),
        "pairs.csv": findings.pairs,
        "outcomes.csv": findings.outcomes,
        "failures.csv": findings.failures,
    }
    contents = {name: table_bytes(table, name) for name, table in tables.items()}
    contents["scores.tex"] = latex.scores_table(findings).encode()
    contents["summary.tex"] = latex.summary_table(findings).encode()
    contents["pairs.tex"] = latex.pairs_table(findings).encode()
    for name, figure in figures.items():
        for kind in ("pdf", "png"):
            contents[f"{name}.{kind}"] = _picture(figure, kind)
    write_together({folder / name: contents[name] for name in NAMES})
    return [folder / name for name in NAMES]


def _picture(figure: "Figure", kind: str) -> bytes:
    from matplotlib import rc_context

    stream = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # Many publishers refuse the default, Type 3.
        figure.savefig(stream, format=kind, dpi=150, bbox_inches="tight")
    return stream.getvalue()
