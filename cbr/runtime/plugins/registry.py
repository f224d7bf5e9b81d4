"""Things by name: our own, those registered by a call, and installed plug-ins."""

from collections.abc import Callable, Hashable
from functools import cached_property, partial
from importlib.metadata import entry_points
from typing import Any, Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Entry = TypeVar("_Entry")

REGISTRIES: dict[str, "Registry[Any, Any]"] = {}  # By group of entry points.


class Registry(Generic[_Key, _Entry]):
    """The editors, the measures or the similarities.

    ``install(name, code)`` registers what an entry point of the ``group`` names.

    Attributes
    ----------
    entries
        All that has been registered so far.
    calls
        For each plug-in, the ``register(name, code, ...)`` that another process can repeat.
    """

    def __init__(self, group: str, install: Callable[[str, Any], object]) -> None:
        self._group, self._install = group, install
        self.entries: dict[_Key, _Entry] = {}
        self.calls: dict[_Key, partial[Any]] = {}
        REGISTRIES[group] = self

    def is_free(self, key: _Key, code: object) -> bool:
        """Say whether a plug-in may have a key. It may replace itself, as when a cell is rerun."""
        if key in self.calls:
            return defined_as(self.calls[key].args[1]) == defined_as(code)
        return self.entries.get(key, code) is code

    def add(self, key: _Key, entry: _Entry, call: "partial[Any]") -> None:
        """Add a plug-in."""
        self.entries[key], self.calls[key] = entry, call

    def everything(self) -> dict[_Key, _Entry]:
        """Return the entries, with every installed plug-in that works."""
        _ = self.failures
        return dict(self.entries)

    @cached_property
    def failures(self) -> dict[str, str]:
        """A message for each installed plug-in that did not load. The first use loads them."""
        failures = {}
        for entry in sorted(entry_points(group=self._group), key=lambda entry: entry.name):
            try:
                self._install(entry.name, entry.load())
            except (Exception, SystemExit) as error:
                failures[entry.name] = (
                    f"The plug-in {entry.name!r} ({entry.value}) could not be loaded: "
                    f"{type(error).__name__}: {error}"
                )
        return failures


def adopt(group: str, key: Hashable, call: "partial[Any]") -> None:
    """Take a plug-in from the process that sent a job, in place of any that is here."""
    registry = REGISTRIES[group]
    if key in registry.everything():
        registry.calls[key] = call
    call()


def defined_as(thing: object) -> tuple[str, str]:
    """Return the module and the name of a class or function, or of the one behind an object."""
    if isinstance(thing, partial):
        return defined_as(thing.func)
    name = getattr(thing, "__qualname__", type(thing).__qualname__)
    return str(getattr(thing, "__module__", "")), name
