"""Plug-ins that are written in a notebook, changed, and run again."""

import importlib
import json
import os
import sys
import warnings
from types import ModuleType

import numpy as np
import pytest

import metacbr
from cbr.runtime.plugins import code_digest
from tests.conftest import table

CELL = """
import metacbr
import numpy as np

STEP = {step}

def every(size):
    return np.arange(size) % STEP == 0

@metacbr.register_editor("mine")
class Mine(metacbr.Editor):
    def select(self, cases):
        return every(len(cases))

@metacbr.register_measure("scaled")
def scaled(cases):
    return {factor} * len(cases)
"""


@pytest.fixture
def run_cell(monkeypatch, tmp_path):
    """Return what runs code as a notebook does, in a folder that holds the file data.csv."""
    monkeypatch.chdir(tmp_path)
    table(60).drop(columns="id").to_csv("data.csv", index=False)
    notebook = ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", notebook)
    notebook.__file__ = str(tmp_path / "notebook.py")

    def run(text):
        exec(text, vars(notebook))
        return notebook

    return run


def learn(editors=("mine", "enn"), **options):
    return metacbr.learn("data.csv", "meta.json", list(editors), splits=2, **options)


def figures(learned):
    return learned.base.outcomes("deleted")["mine"].mean(), learned.base.features["scaled"].mean()


def test_unchanged_code_is_reused_and_said_to_be(run_cell, cli):
    run_cell(CELL.format(step=2, factor=1))
    assert learn().reused == {}
    run_cell(CELL.format(step=2, factor=1))
    with warnings.catch_warnings(action="error"):
        assert learn().reused == {"none": 2, "mine": 2, "enn": 2}
    run = cli("learn", "data.csv", "-o", "meta.json", "--editor", "mine", "--jobs", 1)
    assert "Reused 4 outcomes that it held, of none, mine." in run.out


@pytest.mark.parametrize(
    ("step", "factor", "fresh", "reused"),
    [(4, 1, (75, 36), {"none", "enn"}), (2, 3, (50, 108), {"none", "enn", "mine"})],
)
def test_changed_code_is_run_again_and_the_rest_is_reused(run_cell, step, factor, fresh, reused):
    run_cell(CELL.format(step=2, factor=1))
    assert figures(learn()) == (50, 36)
    run_cell(CELL.format(step=step, factor=factor))
    learned = learn()
    assert (figures(learned), set(learned.reused)) == (fresh, reused)
    refreshed = learn(["mine"], refresh=True)
    assert (figures(refreshed), refreshed.reused) == (fresh, {})
    assert "enn" in refreshed.base.choices


def test_a_change_is_noticed_inside_a_sequence(run_cell):
    run_cell(CELL.format(step=2, factor=1))
    before = learn(["enn+mine"]).base.outcomes("deleted")["enn+mine"]
    run_cell(CELL.format(step=3, factor=1))
    assert (learn(["enn+mine"]).base.outcomes("deleted")["enn+mine"] > before).all()
    assert "enn+mine" in learn(["enn+mine"]).reused


def test_other_groups_make_other_outcomes(run_cell):
    table(60).drop(columns="id").assign(site=np.arange(60) // 5).to_csv("data.csv", index=False)
    learn(["enn"], ignore=["site"])
    assert learn(["enn"], group="site").reused == {}
    assert learn(["enn"], group="site").reused == {"none": 2, "enn": 2}


def test_a_new_measure_joins_the_meta_cases_that_exist(run_cell):
    before = learn(["enn"]).base
    run_cell(CELL.format(step=2, factor=1))
    after = learn(["enn"]).base
    assert list(after.features["scaled"]) == [36, 36]
    assert after.features.drop(columns="scaled").equals(before.features)
    assert after.outcomes("seconds").equals(before.outcomes("seconds"))


def test_a_failing_measure_is_named_and_costs_no_outcome(run_cell):
    metacbr.register_measure("faulty", lambda cases: 1 / 0)
    learned = learn(["enn"])
    assert "'faulty' failed: ZeroDivisionError" in learned.failures["data"]
    assert learned.base.outcomes("accuracy").notna().to_numpy().sum() == 4


def test_workers_run_the_newest_code_of_a_notebook(run_cell):
    table(60, 1).drop(columns="id").to_csv("other.csv", index=False)
    for step, deleted in {2: 50, 4: 75}.items():
        run_cell(CELL.format(step=step, factor=step))
        files = ["data.csv", "other.csv"]
        learned = metacbr.learn(files, "meta.json", "mine", splits=1, jobs=2, refresh=True)
        assert figures(learned) == (deleted, 36 * step)


def test_a_name_is_taken_only_by_other_code(run_cell):
    run_cell(CELL.format(step=2, factor=1))
    with pytest.raises(metacbr.InputError, match="taken"):
        metacbr.register_editor("mine", type("Other", (metacbr.Editor,), {}))
    for key in ("scaled", "N3"):
        with pytest.raises(metacbr.InputError, match="exists"):
            metacbr.register_measure(key, len)


def test_a_digest_follows_the_source_and_not_the_state(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    helper = tmp_path / "my_helper.py"
    helper.write_text("STEP = 2")
    (tmp_path / "my_plugin.py").write_text(
        "import my_helper\ncalls = []\ndef f():\n    calls.append(my_helper.STEP)"
    )
    plugin = importlib.import_module("my_plugin")
    digests = [code_digest(plugin.f)]
    plugin.f()
    assert code_digest(plugin.f) == digests[0]
    os.utime(plugin.my_helper.__cached__, (0, 0))
    helper.write_text("STEP = 30")
    digests.append(code_digest(plugin.f))  # The old code still runs.
    importlib.reload(plugin.my_helper)
    digests.append(code_digest(plugin.f))
    assert len(set(digests)) == 3


def test_an_editor_that_keeps_nothing_gets_a_warning(run_cell, cli):
    @metacbr.register_editor("nothing")
    class Nothing(metacbr.Editor):
        def select(self, cases):
            return np.zeros(len(cases), dtype=bool)

    with pytest.warns(UserWarning, match="'nothing' kept no case"):
        assert len(Nothing().fit(metacbr.read("data.csv")).sample_indices_) == 60
    for command in ("maintain -o kept.csv", "learn -o meta.json", "compare"):
        run = cli(*command.split(), "data.csv", "--editor", "nothing", "--jobs", 1, "--json")
        assert json.dumps(run.json["warnings"]).count("'nothing' kept no case") == 1
    with pytest.raises(AssertionError, match=r"fails:\n- [^\n]*keeps no case at all$"):
        metacbr.check_editor(Nothing)
