"""What a command does when its kernels are not in numba's cache yet.

numba compiles one kernel at a time in a process. So while a run imports its libraries and compiles
the searches, which it needs first, a second process puts the editors' kernels into the cache.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba.core import event

from cbr.runtime.threads import thread_count
from maintenance.editors.faithful import costs
from maintenance.search import margins


class _FirstCompile(event.Listener):
    has_begun = False

    def on_start(self, _: event.Event) -> None:
        if not self.has_begun:
            self.has_begun = True
            print("metacbr: compiling for this computer, on first use only...", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def watching_for_compiling(will_edit: bool) -> Iterator[None]:
    """Inside this block, say once on standard error if a kernel has to be compiled."""
    with ExitStack() as stack:
        if will_edit and thread_count() > 1 and _cache_lacks_editors():
            stack.enter_context(_compiling_editors())
        stack.enter_context(event.install_listener("numba:compile", _FirstCompile()))
        yield


def _cache_lacks_editors() -> bool:
    folder = cast(Any, margins.improve).stats.cache_path  # None if nothing can be cached.
    return folder is not None and not any(Path(folder).glob("margins.improve-*.nbi"))


@contextmanager
def _compiling_editors() -> Iterator[None]:
    """Nothing waits for the second process: the run compiles whatever is not cached in time."""
    # It imports from where this process does, and so not from the folder of the user's files.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
    with subprocess.Popen(
        command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere
    ) as helper:
        try:
            yield
        finally:
            helper.kill()


def rehearse() -> None:
    """Call the default editors' kernels on empty problems, which needs no heavy import."""
    integers, singles, floats = np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0)
    problem = margins.Subproblem(
        distances=singles[:, None].copy(),
        labels=singles,
        classes=integers,
        truth=singles,
        weights=singles,
        background=singles[:, None, None].copy(),
        credit=np.float32(0),
        numeric=False,
        plurality_wins=False,
    )
    margins.improve(problem, integers, integers, integers, 0, integers)
    table = floats[:, None].copy()
    votes = costs.Votes(
        indices=integers[:, None].copy(),
        weights=table,
        merits=table,
        truths=table,
        stakes=table,
        importance=floats,
        score_importance=floats,
        in_reach=integers,
        if_turned_away=floats,
        classes=integers,
        worth=floats,
        tally=floats,
        numeric=False,
    )
    costs.place_all_stakes(votes)
    costs.delete_cheap(votes, integers, integers, integers, 0.0, integers, np.zeros(0, bool))


if __name__ == "__main__":
    rehearse()
