"""The error that a user can put right, and the checks that raise it most often."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class InputError(ValueError):
    """A fault in a file, a table or an option. The message names the cause and the remedy."""


class Caution(UserWarning):
    """Something that the user should know of. The command line shows it as a note."""


def listed(things: Iterable[object], most: int) -> str:
    """Return the first few things for a message: "a, b and 3 more"."""
    names = [str(each) for each in things]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """Return the error for a name that is not among the known ones."""
    names = [str(each) for each in known]
    close = get_close_matches(str(name), names, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(f"There is no {what} {name!r}. {hint}Choose from: {listed(names, 40)}.")


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return the value as an int, or say that the option needs a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def install_command(extra: str) -> str:
    """Say how to install an extra. Our name is not ours on PyPI, so it must come from a clone."""
    return f'In your clone of metacbr, run: python -m pip install ".[{extra}]"'
