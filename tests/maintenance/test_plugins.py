"""Plug-ins: installed, registered by a call, and broken."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import metacbr
from tests import plain
from tests.conftest import ROOT, table

CASES = metacbr.CaseBase(*plain.awkward("continuous", 90))


def test_the_example_package_installs_and_works_beside_a_broken_one(tmp_path):
    source, site = (
        shutil.copytree(ROOT / "examples" / "plugin", tmp_path / "plugin"),
        tmp_path / "site",
    )
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", site, source], check=True
    )
    (site / "broken-1.dist-info").mkdir()
    (site / "broken-1.dist-info" / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (site / "broken-1.dist-info" / "entry_points.txt").write_text(
        "[metacbr.editors]\nbad = gone:It\n"
        "[metacbr.measures]\nsize = builtins:len\nlost = gone:it\n"
    )
    table(80).to_csv(tmp_path / "in.csv", index=False)

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), str(ROOT)])}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment)

    result = json.loads(python("-m", "metacbr", "maintain", "in.csv", "-o", "out.csv", "--json"))
    assert "unanimous" in [trial["editor"] for trial in result["trials"]]
    assert any(
        "'bad'" in warning and "No module named" in warning for warning in result["warnings"]
    )
    code = """
import metacbr.cli
metacbr.check_editor('unanimous')
metacbr.cli.main('learn in.csv -o m.json --editor unanimous+crr --splits 1 --json'.split())
metacbr.cli.main('describe in.csv --measure size --json'.split())
"""
    learned, described = map(json.loads, python("-c", code).splitlines())
    assert "unanimous+crr" in learned["editors"]
    assert json.loads((tmp_path / "m.json").read_text())["cases"][0]["features"]["size"] == 48
    assert described["measures"][0]["value"] == 80
    assert all("'lost'" in str(each["warnings"]) for each in (learned, described))


def test_the_guide_shows_the_example_as_it_is():
    guide = (ROOT / "docs" / "guide" / "plugins.md").read_text(encoding="utf-8")
    for name in ("pyproject.toml", "metacbr_unanimous.py"):
        assert (ROOT / "examples" / "plugin" / name).read_text() in guide


@pytest.mark.parametrize("select", [lambda self, cases: 1 / 0, lambda self, cases: "nonsense"])
def test_a_failing_editor_is_named_and_passed_over(select):
    metacbr.register_editor("faulty", type("Faulty", (metacbr.Editor,), {"select": select}))
    result = metacbr.maintain(CASES, ["faulty", "icf"])
    assert result.editor == "icf"
    assert any("'faulty'" in warning for warning in result.warnings)
    for options in ({}, {"max_loss": 1}):
        with pytest.raises(metacbr.InputError, match="'faulty'"):
            metacbr.maintain(CASES, "faulty", **options)


def test_an_editor_with_no_history_is_tried_and_can_win():
    @metacbr.register_editor("every_fifth")
    class EveryFifth(metacbr.Editor):
        def select(self, cases):
            return np.arange(len(cases)) % 5 == 0

    result = metacbr.maintain(CASES, ["tomek", "every_fifth"], tries=1, aggressive=True)
    assert result.editor == "every_fifth"
    assert set(result.reasons()["step"]) == {"every_fifth"}


@pytest.mark.parametrize(
    ("name", "declared", "message"),
    [
        ("icf", {}, "taken"),
        ("a+b", {}, "cannot name"),
        ("mine", {"concepts": {"nois"}}, "no concept 'nois'. Did you mean 'noise'"),
        ("mine", {"requires": {"denoised"}, "forbids": {"denoised"}}, "could never run"),
    ],
)
def test_a_bad_declaration_fails_at_registration(name, declared, message):
    with pytest.raises(metacbr.InputError, match=message):
        metacbr.register_editor(name, type("Mine", (metacbr.Editor,), declared))
