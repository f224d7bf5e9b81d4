"""Ending a command at once on Ctrl-C, with no file half written and no worker left behind.

Python's own ``KeyboardInterrupt`` waits for compiled code to return, is lost inside numba's
compiler, and can turn into another error inside an import. So a thread waits for the signal, and
ends the process. This module imports nothing heavy, since it has to be there first.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SECONDS_BETWEEN_LOOKS = 0.2
_STANDARD_ERROR = 2
_busy = threading.RLock()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Make ``exit_on_signals`` wait for the end of a short block."""
    with _busy:
        yield


def exit_on_signals(message: str) -> None:
    """From now on, end the process with a message when it is interrupted or told to terminate.

    It is for a program's main thread, and never for a library call.
    """
    listening, ringing = socket.socketpair()
    ringing.setblocking(False)
    signal.set_wakeup_fd(ringing.fileno())
    threading.Thread(target=_await_signal, args=(listening, ringing, message), daemon=True).start()
    # A job in the background ignores Ctrl-C, and must go on doing so.
    heeded = [each for each in _SIGNALS if signal.getsignal(each) != signal.SIG_IGN]
    for number in heeded:
        signal.signal(number, lambda *_: None)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: _stop_listening(heeded))
    # The helpers of a pool of workers tidy up after such an end. They need not say so.
    filters = [os.environ.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
    os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))


def _stop_listening(numbers: list[signal.Signals]) -> None:
    """In a copy of the process, such as a plug-in may make, let a signal end the copy alone."""
    signal.set_wakeup_fd(-1)
    for number in numbers:
        signal.signal(number, signal.SIG_DFL)


def _await_signal(listening: socket.socket, ringing: socket.socket, message: str) -> None:
    with listening, ringing:
        while (number := listening.recv(1)[0]) not in _SIGNALS:
            pass
        _busy.acquire()
        with suppress(OSError):
            past_the_progress_bar = "\n" * os.isatty(_STANDARD_ERROR)
            os.write(_STANDARD_ERROR, f"{past_the_progress_bar}{message}\n".encode())
            # The main thread still runs, and would report the death of its workers.
            os.dup2(os.open(os.devnull, os.O_WRONLY), _STANDARD_ERROR)
        with suppress(Exception):  # The module may be absent or half imported, and so have none.
            for worker in sys.modules["multiprocessing"].active_children():
                worker.terminate()
        os._exit(128 + number)


@contextmanager
def starting_workers() -> Iterator[None]:
    """Make the processes that start in the block deaf to Ctrl-C. Their parent will end them."""
    if sys.platform == "win32":
        with uninterrupted():
            yield
        return
    from multiprocessing import resource_tracker

    with uninterrupted():
        resource_tracker.ensure_running()  # Its start would lift the block.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


def follow_parent(parent: int) -> None:
    """In a worker, leave Ctrl-C to the parent, and end once that has gone, however it went."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    if sys.platform != "win32":  # There, an orphan keeps the number of its parent.
        threading.Thread(target=watch, daemon=True).start()
