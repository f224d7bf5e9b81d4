"""A hash of a plug-in's code, so that figures from an older version are not reused.

It reads the compiled code, since a notebook's class has no source file, and a file may have changed
since it was imported. So comments and layout do not count, and the version of Python does.
"""

import dis
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib

from cbr.runtime.plugins.loading import defined_as

_OUR_PACKAGES = ("cbr", "complexity", "maintenance", "metacase", "metacbr")
_LITERALS = (bool, int, float, complex, str, bytes, type(None), type(...))
_MUTATORS = ("add", "append", "clear", "extend", "insert", "pop", "setdefault", "update")


def code_digest(*things: object) -> str:
    """Return a hash of some classes, functions or values, which is the same in every process.

    It covers the base classes, helpers and constants that the code uses, from its own package or
    from any file that is not installed. Other libraries count by name alone. What the code itself
    writes to, such as a cache, does not count.
    """
    texts = [_Reading(thing).text for thing in things]
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]


def loose_modules_of(thing: object) -> list[ModuleType]:
    """Return the modules that the digest covers and that are not installed."""
    names = sorted(_Reading(thing).modules & sys.modules.keys())
    return [sys.modules[name] for name in names if _is_loose(name)]


class _Reading:
    """The text of a thing, and of each function and class of its author's that it leads to."""

    def __init__(self, thing: object) -> None:
        self.modules: set[str] = set()
        self._package = defined_as(thing)[0].partition(".")[0]
        self._found: list[FunctionType | type] = []
        self._unfinished: set[int] = set()
        lines = [self._value(thing)]
        for each in self._found:  # It grows on the way.
            lines.append(self._class(each) if isinstance(each, type) else self._function(each))
        self.text = "\n".join(lines)

    def _is_authors(self, module: str) -> bool:
        package = module.partition(".")[0]
        if package in _OUR_PACKAGES or package in sys.stdlib_module_names:
            return False
        return package == self._package or _is_loose(module)

    def _value(self, value: Any) -> str:
        if isinstance(value, _LITERALS):
            return repr(value)
        if id(value) in self._unfinished:
            return "itself"
        self._unfinished.add(id(value))
        text = self._compound(value)
        self._unfinished.remove(id(value))
        return text

    def _compound(self, value: Any) -> str:
        match value:
            case FunctionType() | type():
                return self._reference(value)
            case ModuleType():
                return value.__name__
            case CodeType():
                arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
                steps = value.co_code, value.co_exceptiontable, value.co_names, value.co_consts
                return self._value([arguments, steps])
            case list() | tuple():
                return f"[{','.join(map(self._value, value))}]"
            case set() | frozenset():
                return f"{{{','.join(sorted(map(self._value, value)))}}}"
            case dict():
                return self._value(list(value.items()))
            case partial():
                return self._value([value.func, value.args, value.keywords])
            case MethodType():
                return self._value([value.__func__, value.__self__])
            case property():
                return self._value([value.fget, value.fset])
            case cached_property():
                return self._value(value.func)
        return self._object(value)

    def _object(self, value: Any) -> str:
        kind = self._reference(type(value))
        with suppress(Exception):  # A static method, a cached function, a numba kernel.
            return kind + self._value(value.__wrapped__)
        if self._is_authors(type(value).__module__) and hasattr(value, "__dict__"):
            return kind + self._value(vars(value))
        with suppress(Exception):  # Hashing pickles, which can fail in any way.
            return kind + str(joblib.hash(value))
        return kind

    def _reference(self, value: FunctionType | type) -> str:
        module = str(value.__module__)
        if isinstance(value, FunctionType):  # A decorator may have changed its __module__.
            module = value.__globals__.get("__name__", module)
        if not self._is_authors(module):
            wrapped = vars(value).get("__wrapped__")
            return f"{module}.{value.__qualname__}({self._value(wrapped)})"
        self.modules.add(module)
        if value not in self._found:
            self._found.append(value)
        return f"#{self._found.index(value)}"

    def _class(self, cls: type) -> str:
        # Python adds special attributes of its own as a class is used.
        members = {
            name: member
            for name, member in sorted(vars(cls).items())
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return self._value([cls.__bases__, members])

    def _function(self, function: FunctionType) -> str:
        codes = list(_with_inner(function.__code__))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        names = sorted({name for code in codes for name in code.co_names})
        read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = _members(function.__globals__, sorted(read))
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with suppress(ValueError):  # The variable has no value yet.
                used[name] = cell.cell_contents
        for name in _written(steps) & used.keys():
            if not callable(used[name]):
                del used[name]
        for name, value in used.items():
            if isinstance(value, ModuleType) and self._is_authors(value.__name__):
                self.modules.add(value.__name__)
                used[name] = _members(vars(value), names)
        defaults = function.__defaults__, function.__kwdefaults__
        return self._value([function.__code__, defaults, used])


def _members(namespace: Mapping[str, object], names: list[str]) -> dict[str, object]:
    return {name: namespace[name] for name in names if name in namespace and name[:2] != "__"}


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _written(steps: list[dis.Instruction]) -> set[str]:
    """Return each outer name x in the likes of ``x += 1``, ``x[key] = 1`` and ``x.append(1)``."""

    def start(step: dis.Instruction) -> tuple[int | None, int | None]:
        return (step.positions.lineno, step.positions.col_offset) if step.positions else (0, None)

    def is_a_write(step: dis.Instruction) -> bool:
        is_a_method = step.opname in ("LOAD_METHOD", "LOAD_ATTR")
        return step.opname.startswith("STORE_") or (is_a_method and step.argval in _MUTATORS)

    writes = {start(step) for step in steps if is_a_write(step) and None not in start(step)}
    loads = (step for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"))
    return {step.argval for step in loads if start(step) in writes}


def _is_loose(module: str) -> bool:
    """Say whether a module is a script, a notebook or a file of the user's, and not installed."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if module == "__main__" or module not in sys.modules:
        return True
    return file is not None and not _is_installed(file)


@cache
def _is_installed(file: str) -> bool:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(Path(file).resolve().is_relative_to(Path(each).resolve()) for each in folders)
