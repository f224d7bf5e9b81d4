"""The error that a user can put right, and what its checks and messages most often need."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """A fault in a file, a table or an option. The message names the cause and the remedy."""


class Caution(UserWarning):
    """Something that the user should know of. The command line shows it as a note."""


@contextmanager
def faults_of(place: object) -> Iterator[None]:
    """Start the message of any ``InputError`` in the block with the place that it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def one_or_many(given: Any) -> list[Any]:
    """Return an argument that may be one thing or several as a list. A text is one thing."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def shortened(text: str, longest: int) -> str:
    """Return a text on one line, of at most so many characters."""
    line = " ".join(text.split())
    return line if len(line) <= longest else f"{line[: longest - 3]}..."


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
