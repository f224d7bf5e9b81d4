"""Signals, sent to real processes. A program that did not stop would never end."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

from tests.conftest import ROOT, table

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

PATIENCE = 120
MAIN = "from metacbr.cli import main; raise SystemExit(main())"
ENDLESS_EDITOR = """
import os, threading, metacbr

@metacbr.register_editor("endless")
class Endless(metacbr.Editor):
    def select(self, cases):
        open(f"{os.getpid()}.started", "w").close()
        threading.Event().wait()
"""


@contextmanager
def program(folder, code, arguments, started=1):
    """Yield a program in a group of its own, as in a terminal, once it says that it has started."""
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments.split()],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while len(list(folder.glob("*.started"))) < started:
                assert process.poll() is None, process.stderr.read()
                assert time.monotonic() < deadline
                time.sleep(0.02)
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def ending(process):
    """Return the status and the messages. Every worker holds the pipes, so all have then gone."""
    _, errors = process.communicate(timeout=PATIENCE)
    return process.returncode, [line for line in errors.splitlines() if "compiling" not in line]


def test_ctrl_c_stops_an_import_that_swallows_errors_and_waits_for_threads(tmp_path):
    stubborn_import = """
import sys, threading
class Finder:
    def find_spec(self, name, *_):
        while name == "numpy":
            try:
                threading.Thread(target=threading.Event().wait).start()
                open("it.started", "w").close()
                threading.Event().wait()
            except BaseException:
                pass
sys.meta_path.insert(0, Finder())
"""
    with program(tmp_path, stubborn_import + MAIN, "describe in.csv") as process:
        os.killpg(process.pid, signal.SIGINT)
        assert ending(process) == (130, ["metacbr: interrupted"])


def test_files_that_are_being_written_are_finished_together(tmp_path):
    slow_disk = """
import os, threading, time
from pathlib import Path
from cbr.runtime.stopping import exit_on_signals
from cbr.runtime.storage import write_together
exit_on_signals("stopped")
os.fsync = lambda _: (Path("it.started").touch(), time.sleep(0.3))
write_together({Path("a"): b"1", Path("b"): b"2"})
threading.Event().wait()
"""
    with program(tmp_path, slow_disk, "") as process:
        process.terminate()
        assert ending(process) == (143, ["stopped"])
    files = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert files == {"a": "1", "b": "2", "it.started": ""}


@pytest.mark.parametrize("is_killed", [False, True], ids=["ctrl-c", "killed"])
def test_ending_learn_leaves_no_worker(tmp_path, is_killed):
    for seed in range(2):
        table(30, seed).to_csv(tmp_path / f"{seed}.csv", index=False)
    arguments = "learn 0.csv 1.csv -o meta.json --editor endless --jobs 2"
    with program(tmp_path, ENDLESS_EDITOR + MAIN, arguments, started=2) as process:
        if is_killed:
            process.kill()
            assert ending(process) == (-signal.SIGKILL, [])
        else:
            os.killpg(process.pid, signal.SIGINT)
            assert ending(process) == (130, ["metacbr: interrupted"])
