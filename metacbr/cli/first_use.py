"""What a command does when its kernels are not in numba's cache yet.

numba compiles one kernel at a time in a process. So while a run compiles the searches, which it
needs first, a second process puts the default editors' kernels into the cache.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from numba.core import event

from cbr.runtime.threads import thread_count


class _FirstCompile(event.Listener):
    def __init__(self, helpers: ExitStack | None) -> None:
        self._helpers, self._has_begun = helpers, False

    def on_start(self, _: event.Event) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        print("metacbr: compiling for this computer, on first use only...", file=sys.stderr)
        if self._helpers is not None:
            self._helpers.enter_context(_compiling_editors())

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def watching_for_compiling(will_edit: bool) -> Iterator[None]:
    """Inside this block, say once on standard error if a kernel has to be compiled."""
    with ExitStack() as helpers:
        listener = _FirstCompile(helpers if will_edit and thread_count() > 1 else None)
        with event.install_listener("numba:compile", listener):
            yield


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
    """Run the default editors on a few made-up cases, which compiles their kernels."""
    from cbr.cases.casebase import CaseBase
    from cbr.reasoners.plain import PlainReasoner
    from maintenance.context import Context
    from maintenance.guards import Guards
    from metacase.candidates import CAREFUL, Candidate

    values = np.random.default_rng(0).random((60, 16))
    cases = CaseBase(values, values[:, 0] > 0.5)
    context = Context(guards=Guards(2, np.zeros(len(cases), bool)), reasoner=PlainReasoner())
    for editor in CAREFUL:
        Candidate(editor=editor, keep=0.2).apply(cases, context, seed=0)


if __name__ == "__main__":
    rehearse()
