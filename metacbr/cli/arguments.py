"""The parser of the whole command line."""

from argparse import ArgumentParser
from importlib import import_module

from metacbr import __version__
from metacbr.cli.commands import NAMES


def make_parser() -> ArgumentParser:
    """Return the parser. The options that it parses hold the command's ``module``."""
    # Abbreviations would stop working whenever an option is added.
    parser = ArgumentParser(
        prog="metacbr",
        description="A smaller, cleaner case base, with evidence that it still works.",
        epilog="Start with: metacbr maintain cases.csv -o kept.csv --report report.html",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"metacbr {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in NAMES:
        module = import_module(f"metacbr.cli.commands.{name}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        command.set_defaults(module=module)
        module.add_arguments(command)
    return parser
