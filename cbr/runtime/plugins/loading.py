"""Finding installed plug-ins, and telling a second plug-in from a new version of the first."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points
from typing import Any


def load_entry_points(group: str, register: Callable[[str, Any], object]) -> dict[str, str]:
    """Register each installed plug-in of a group, and return a message for each that failed."""
    failures = {}
    for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
        try:
            register(entry.name, entry.load())
        except (Exception, SystemExit) as error:
            failures[entry.name] = (
                f"The plug-in {entry.name!r} ({entry.value}) could not be loaded: "
                f"{type(error).__name__}: {error}"
            )
    return failures


def is_redefinition(old: object, new: object) -> bool:
    """Say whether two classes or functions have one name in one module, as when a cell is rerun."""
    return defined_as(old) == defined_as(new)


def defined_as(thing: object) -> tuple[str, str]:
    """Return the module and the name of a class or function, or of the one behind an object."""
    if isinstance(thing, partial):
        return defined_as(thing.func)
    name = getattr(thing, "__qualname__", type(thing).__qualname__)
    return str(getattr(thing, "__module__", "")), name
