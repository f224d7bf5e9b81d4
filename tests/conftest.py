import json
import os
import shutil
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from llvmlite.binding import get_host_cpu_name
from sklearn.datasets import make_classification

from cbr.similarity.registry import LEARNERS
from complexity.registry import MEASURES
from maintenance import registry
from maintenance.registry import EDITORS
from metacbr.cli import main

ROOT = Path(__file__).resolve().parents[1]
INPUTS, STORED = ROOT / "tests" / "inputs", ROOT / "tests" / "stored"
SHARED_DATA = ROOT.parent / "shared" / "data"
# Our searches round in single precision, so another processor, numba or numpy may keep other cases.
# The figures in the docs and the shipped bases were made with these.
ROUNDS_AS_STORED = (
    get_host_cpu_name() == "znver5"
    and version("numba").startswith("0.68.")
    and version("numpy").startswith("2.4.")
)
# Every built-in editor, the genetic ones with a short search.
BRIEF_EDITORS = [
    f"{name}(evaluations=100)" if name in ("ssma", "chc") else name for name in registry.BUILT_IN
]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is not ours to ship."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    """Forget the plug-ins that a test registers."""
    for each in (EDITORS, MEASURES, LEARNERS):
        monkeypatch.setattr(each, "entries", dict(each.entries))
        monkeypatch.setattr(each, "calls", dict(each.calls))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run the command line in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        code = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert code == status, err
        document = json.loads(out, parse_constant=pytest.fail) if out.startswith("{") else None
        return SimpleNamespace(out=" ".join(out.split()), err=err, json=document)

    return run


@pytest.fixture(scope="session")
def chromium():
    """The path of a browser."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None and not os.environ.get("METACBR_NEEDS_BROWSER"):
        pytest.skip("needs Chromium on the PATH")
    return path


def table(size=200, seed=0, **options):
    """Return a frame with an id, four numbers and a label."""
    options = {"n_informative": 3, "n_redundant": 0, "flip_y": 0.05, **options}
    X, y = make_classification(size, 4, random_state=seed, **options)
    frame = pd.DataFrame(X.round(2), columns=list("abcd"))
    frame.insert(0, "id", [f"c{at}" for at in range(size)])
    return frame.assign(label=[["good", "bad", "odd"][code] for code in y])


def numbered(number):
    """Return the awkward input file with this number."""
    return next(INPUTS.glob(f"{number:02}_*"))
