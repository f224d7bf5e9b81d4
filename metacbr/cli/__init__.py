"""The command line. Nothing heavy is imported until the arguments have been read."""

import atexit
import gc
import io
import json
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from cbr.errors import Caution, InputError
from cbr.runtime.stopping import exit_on_signals
from metacbr.cli.arguments import make_parser
from metacbr.terminal import printable, text_of

_INTERRUPTED = "metacbr: interrupted"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status: 2 for a fault in the input."""
    if arguments is None:  # This is the program itself, and not a call from another.
        exit_on_signals(_INTERRUPTED)
    options = make_parser().parse_args(arguments)
    # The libraries make many lasting objects. Sweeping them, now or on exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(options)
    except InputError as error:
        print(f"metacbr: error: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(_INTERRUPTED, file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


@contextmanager
def _collecting_cautions() -> Iterator[list[str]]:
    """Yield a list that takes our own warnings, in place of Python's display of them."""
    cautions: list[str] = []
    show = warnings.showwarning

    def collect(message: Warning | str, *details: Any) -> None:
        if isinstance(message, Caution):
            cautions.append(str(message))
        else:
            show(message, *details)

    with warnings.catch_warnings(action="always", category=Caution):
        warnings.showwarning = collect  # type: ignore[assignment]
        yield cautions


def _run(options: Namespace) -> None:
    from cbr.runtime.threads import limit_threads
    from metacbr.cli.first_use import watching_for_compiling

    command = options.module
    uses_processes = getattr(command, "USES_PROCESSES", False)
    threads = None if uses_processes else getattr(options, "jobs", None)
    watching = watching_for_compiling(options.command == "maintain" and not options.editor)
    with limit_threads(threads), watching, _collecting_cautions() as cautions:
        document = command.run(options)
    if cautions:
        document["warnings"] = list(dict.fromkeys([*document.get("warnings", []), *cautions]))
    if options.json:
        print(json.dumps(document, allow_nan=False), flush=True)
        return
    from cbr.files import summary_lines

    about_the_file = [*summary_lines(document["input"]), ""] if "input" in document else []
    print(text_of([*about_the_file, *command.lines(document, options)], document), flush=True)
