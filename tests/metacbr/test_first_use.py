"""A second process compiles the editors' kernels while a first run compiles the searches."""

import os
import subprocess
import sys

import numba
import pytest

import metacbr
from maintenance.editors.faithful import costs
from maintenance.search import margins
from metacbr.cli import first_use
from tests import plain


@pytest.fixture
def started(monkeypatch):
    """The processes that are started, for real."""
    processes, start = [], subprocess.Popen

    def record(*arguments, **options):
        processes.append(start(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(first_use, "thread_count", lambda: 2)
    monkeypatch.setattr(first_use, "_cache_lacks_editors", lambda: True)
    monkeypatch.setattr(subprocess, "Popen", record)
    return processes


def compile_something():
    numba.njit(lambda: 1)()


def test_compiling_is_announced_once_and_its_helper_ends_with_the_run(started, capsys):
    with first_use.watching_for_compiling(will_edit=True):
        compile_something()
        compile_something()
    assert capsys.readouterr().err.count("compiling") == 1
    assert [each.returncode is not None for each in started] == [True]


@pytest.mark.parametrize(("will_edit", "threads"), [(False, 2), (True, 1)])
def test_no_helper_starts_without_edits_or_a_second_thread(
    started, monkeypatch, will_edit, threads
):
    monkeypatch.setattr(first_use, "thread_count", lambda: threads)
    with first_use.watching_for_compiling(will_edit):
        compile_something()
    assert not started


def test_the_helper_finishes_and_imports_nothing_from_the_users_folder(
    started, monkeypatch, tmp_path
):
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [each for each in first_use.sys.path if each])
    with first_use.watching_for_compiling(will_edit=True):
        compile_something()
        assert started[0].wait() == 0


def test_the_rehearsal_compiles_just_what_the_editors_call():
    first_use.rehearse()
    cases = metacbr.CaseBase(*plain.awkward("missing", 60))
    for editor in ("compact(fair=True)", "faithful"):
        metacbr.maintain(cases, editor, keep=20)
    kernels = margins.improve, costs.place_all_stakes, costs.delete_cheap
    assert [len(each.signatures) for each in kernels] == [1, 1, 1]
    assert not first_use._cache_lacks_editors()


def test_an_empty_cache_is_noticed(tmp_path):
    code = "from metacbr.cli import first_use; assert first_use._cache_lacks_editors()"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
