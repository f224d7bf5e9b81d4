"""A hash of a plug-in's source, so that figures from an older version are not reused."""

import hashlib
import inspect
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from types import ModuleType

import cloudpickle

from cbr.runtime.plugins.registry import defined_as

_OUR_PACKAGES = ("cbr", "complexity", "maintenance", "metacase", "metacbr")


def code_digest(*things: object) -> str:
    """Return a hash of some classes, functions or values.

    A class or function counts by the source of its file, and of its author's files that this one
    imports. Anything that no file defines, as in a notebook, counts by its pickle.
    """
    return hashlib.sha256(ascii(list(map(_content_of, things))).encode()).hexdigest()[:16]


@cache
def our_digest() -> str:
    """Return a hash of metacbr's own source."""
    root = Path(__file__).parents[3]
    files = [file for each in _OUR_PACKAGES for file in sorted((root / each).rglob("*.py"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def pickled(thing: object, code: Iterable[object]) -> bytes:
    """Return a pickle that holds the whole of any of ``code`` that is not installed."""
    modules = {module for each in code for module in _modules_of(each) if _is_loose(module)}
    with suppress(Exception), ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(thing)
    return cloudpickle.dumps(thing)  # It holds what cannot travel, so its reader must import it.


def _content_of(thing: object) -> list[object]:
    home, name = defined_as(thing)
    content: list[object] = [name, *map(_source_of, _modules_of(thing))]
    module = sys.modules.get(home)
    if _file_of(module) and getattr(module, name, None) is thing:
        return content
    if isinstance(thing, type):  # A class's own pickle holds a random id.
        members = [
            member
            for cls in thing.__mro__
            if cls.__module__ == home
            for key, member in vars(cls).items()
            if callable(member) or not key.startswith(("__", "_abc_"))
        ]
    else:
        members = [thing]
    try:
        return [*content, pickled(members, [thing])]
    except Exception:  # Pickling can fail in any way. Such code is never taken to be the same.
        return [uuid.uuid4()]


def _source_of(module: ModuleType) -> tuple[bytes, bool] | None:
    """Return a module's source, and whether that has been edited since it was imported."""
    if (file := _file_of(module)) is None:
        return None
    compiled = Path(getattr(module, "__cached__", None) or file)
    return file.read_bytes(), compiled.exists() and compiled.stat().st_mtime < file.stat().st_mtime


def _modules_of(thing: object) -> list[ModuleType]:
    """Return a thing's module, and those that it imports from its package or from loose files."""
    home = defined_as(thing)[0]
    package, found, waiting = home.partition(".")[0], {}, [sys.modules.get(home)]
    while waiting:
        module = waiting.pop()
        if module is None or module.__name__ in found:
            continue
        top = module.__name__.partition(".")[0]
        is_library = top in _OUR_PACKAGES or top in sys.stdlib_module_names
        if not is_library and (top == package or _is_loose(module)):
            found[module.__name__] = module
            waiting += map(_home_of, vars(module).values())
    return [found[name] for name in sorted(found)]


def _home_of(value: object) -> ModuleType | None:
    if inspect.ismodule(value):
        return value
    return sys.modules.get(defined_as(value)[0]) if callable(value) else None


def _file_of(module: ModuleType | None) -> Path | None:
    file = getattr(module, "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


def _is_loose(module: ModuleType) -> bool:
    """Say whether a module is a script, a notebook or a file of the user's, and not installed."""
    file = getattr(module, "__file__", None)
    return module.__name__ == "__main__" or (file is not None and not _is_installed(file))


@cache
def _is_installed(file: str) -> bool:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(Path(file).resolve().is_relative_to(Path(each).resolve()) for each in folders)
