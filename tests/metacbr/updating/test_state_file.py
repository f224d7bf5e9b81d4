import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cbr.runtime.archive import archive_bytes
from maintenance.online.state_file import read_state, state_bytes
from metacbr import InputError, Maintainer
from tests.conftest import ROOT
from tests.metacbr.updating.streams import halves, mixed

# Written by the first release, with what it then answered to ``queries_for`` each.
VERSION_1 = ROOT / "tests" / "stored" / "states_version_1"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"metric": "hvdm", "vote": "similarity"},
        {"task": "regression"},
        {"reasoner": "saved", "class_weight": {"low": 3}},
    ],
)
def test_saving_and_loading_between_batches_changes_nothing(settings, tmp_path):
    unbroken, broken = (Maintainer(25, memory=600, **settings) for _ in range(2))
    for seed, size in enumerate([30, 200, 400, 7, 150, 100, 120]):
        X, y = mixed(size, seed, ("red", "green", f"new{seed}"), first_id=1000 * seed)
        y = X["x"] + (y == "red") if "task" in settings else np.roll(y, seed > 4)
        for maintainer in (unbroken, broken):
            maintainer.partial_fit(X, y)
            if seed == 3:
                maintainer.retract(["c2001"]).relabel({"c2002": np.asarray(y)[0]})
        broken.save(tmp_path / "state")
        broken = Maintainer.load(tmp_path / "state")
        assert list(broken.kept_) == list(unbroken.kept_)
    pd.testing.assert_frame_equal(broken.history_, unbroken.history_, check_exact=True)
    assert list(broken.predict(X)) == list(unbroken.predict(X))


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    path = tmp_path / "state"
    Maintainer(5).partial_fit(*halves(50, 0)).save(path)
    content, state = path.read_bytes(), read_state(path)
    middle = len(content) // 2
    cut_short = replace(state, memory=state.memory.take(np.arange(10)))
    flipped = content[:middle] + bytes(255 - each for each in content[middle : middle + 200])
    for damaged in (content[:middle], flipped + content[middle + 200 :], state_bytes(cut_short)):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            Maintainer.load(path)
    path.write_bytes(archive_bytes("state", 3, {}))
    with pytest.raises(InputError, match="Upgrade"):
        Maintainer.load(path)


def dated():
    X, y = mixed(90, 3)
    cases = X.assign(day=pd.date_range("2024-01-01", periods=90), label=y)
    return cases.rename_axis("id").reset_index()


def queries_for(name):
    if name == "files":
        return dated()[60:].drop(columns=["id", "label"]), dated()["label"][60:]
    if name in ("vectors", "window"):
        X, y = halves(60, 50)
        return pd.DataFrame({"v": list(np.float32(X - 0.5))}) if name == "vectors" else X - 0.5, y
    X, y = mixed(60, 50, ("red", "green", "blue"), 9000)
    return X, X["x"] if name == "numbers" else y


@pytest.mark.parametrize("name", ["hvdm", "numbers", "tuned", "vectors", "window", "files"])
def test_a_state_of_version_1_opens_whole_and_answers_as_it_did(name, tmp_path):
    then, (X, y) = json.loads((VERSION_1 / "answers.json").read_text())[name], queries_for(name)
    Maintainer.load(VERSION_1 / f"{name}.npz").save(tmp_path / "state")
    for path in (VERSION_1 / f"{name}.npz", tmp_path / "state"):
        maintainer = Maintainer.load(path)
        assert list(maintainer.predict(X)) == pytest.approx(then["answers"])
        assert list(maintainer.kept_) == then["kept"]
        assert maintainer.reasoner == "saved"
        history = maintainer.history_
        assert (len(history), history["policy"].iloc[-1]) == (then["batches"], then["policy"])
    assert len(maintainer.partial_fit(X, y).rescale().history_) == then["batches"] + 1
    assert name != "tuned" or "c703" in maintainer.kept_cases_.ids


def test_a_state_of_version_1_gives_back_records_of_several_files(cli):
    shutil.copy(VERSION_1 / "files.npz", "state")
    shutil.copy(VERSION_1 / "kept.csv", "kept.csv")  # The state knows it for its own.
    cli("update", "state", "-o", "kept.csv")
    now, then = (
        pd.read_csv(each, parse_dates=["day"], date_format="ISO8601")
        for each in ("kept.csv", VERSION_1 / "kept.csv")
    )
    pd.testing.assert_frame_equal(now, then)
