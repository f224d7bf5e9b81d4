"""The command line. Nothing heavy is imported until the arguments have been read."""

import atexit
import gc
import io
import json
import os
import sys
from collections.abc import Sequence

from cbr.errors import InputError
from metacbr.cli.arguments import make_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status: 2 for a fault in the input."""
    options = make_parser().parse_args(arguments)
    # The libraries make many lasting objects. Sweeping them, now or on exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from cbr.threads import announce_compiling, limit_threads
    from metacbr.cli import commands, terminal

    try:
        # learn spends its jobs on processes, and gives each one thread.
        threads = None if options.command == "learn" else getattr(options, "jobs", None)
        with limit_threads(threads), announce_compiling():
            document = getattr(commands, options.command)(options)
        if options.json:
            print(json.dumps(document, allow_nan=False), flush=True)
        else:
            print(terminal.render(options, document), flush=True)
    except InputError as error:
        print(f"metacbr: error: {terminal.printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("metacbr: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
