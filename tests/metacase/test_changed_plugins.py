"""Plug-ins that are written in a notebook, changed, and run again."""

import json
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
    run_cell("# A comment changes nothing.\n" + CELL.format(step=2, factor=1))
    with warnings.catch_warnings(action="error"):
        assert learn().reused == {"none": 2, "mine": 2, "enn": 2}
    run = cli("learn", "data.csv", "-o", "meta.json", "--editor", "mine", "--jobs", 1)
    assert "Reused 4 outcomes that it held, of none, mine." in run.out


@pytest.mark.parametrize(
    ("step", "factor", "changed", "fresh"),
    [(4, 1, "editor mine", (75, 36)), (2, 3, "measure scaled", (50, 108))],
)
def test_changed_code_is_noticed_until_it_is_refreshed(run_cell, step, factor, changed, fresh):
    run_cell(CELL.format(step=2, factor=1))
    assert figures(learn()) == (50, 36)
    run_cell(CELL.format(step=step, factor=factor))
    for _ in range(2):
        with pytest.warns(UserWarning, match=f"{changed} has changed.*2 meta-cases.*--refresh"):
            stale = learn()
        assert (figures(stale), len(stale.warnings)) == ((50, 36), 1)
    refreshed = learn(["mine"], refresh=True)
    assert (figures(refreshed), refreshed.reused) == (fresh, {})
    assert "enn" in refreshed.base.choices
    assert learn().warnings == []


def test_a_change_is_noticed_inside_a_sequence_and_on_the_command_line(run_cell, cli):
    command = ["learn", "data.csv", "-o", "meta.json", "--editor", "enn+mine", "--jobs", 1]
    run_cell(CELL.format(step=2, factor=1))
    cli(*command)
    run_cell(CELL.format(step=3, factor=1))
    run = cli(*command)
    assert (run.out.count("enn+mine has changed"), run.err) == (1, "")
    assert "has changed" not in cli(*command, "--refresh").out + cli(*command).out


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


def test_what_code_writes_to_is_no_part_of_its_digest(run_cell):
    notebook = run_cell("calls = []\ndef f(x, y=1):\n    calls.append(x)")
    before = code_digest(notebook.f)
    notebook.f(1)
    assert code_digest(notebook.f) == before
    assert code_digest(run_cell("def f(x, y=2):\n    calls.append(x)").f) != before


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
