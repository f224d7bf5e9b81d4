"""Taking plug-ins to worker processes, which never ran the cell or script that registered them."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Generic, TypeVar

from cbr.errors import InputError
from cbr.runtime.plugins.digest import pickled
from cbr.runtime.plugins.registry import REGISTRIES, adopt

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass
class WithPlugIns(Generic[_Item, _Result]):
    """A job that brings every registered plug-in to wherever it runs.

    ``code`` is any unregistered class or function that the job holds. Code that is not installed
    travels whole, since a worker may lack its file, or have imported an older version.
    """

    job: Callable[[_Item], _Result]
    code: Sequence[object]

    def __call__(self, item: _Item) -> _Result:
        return self.job(item)

    def __reduce__(self) -> tuple[object, ...]:
        return partial, (_run, *self._packed)

    @cached_property
    def _packed(self) -> tuple[dict[str, list[bytes]], bytes]:
        plug_ins: dict[str, list[bytes]] = {}
        for group, registry in REGISTRIES.items():
            for key, call in registry.calls.items():
                name, code = call.args
                versions = plug_ins.setdefault(name, [])
                with suppress(Exception):  # It matters only if the job uses it, and is named then.
                    versions.append(pickled(partial(adopt, group, key, call), [code]))
        return plug_ins, pickled(self.job, self.code)


def _run(plug_ins: dict[str, list[bytes]], job: bytes, item: object) -> object:
    lost = [name for name, packed in plug_ins.items() if not _repeated(packed)]
    try:
        return pickle.loads(job)(item)
    except InputError as error:
        if not any(repr(name) in str(error) for name in lost):
            raise
        raise InputError(
            f"A plug-in could not be sent to the workers ({', '.join(lost)}). Install it and what "
            "it imports there, or run with one job."
        ) from error


def _repeated(packed: list[bytes]) -> bool:
    try:
        for each in packed:
            pickle.loads(each)()
    except Exception:
        return False
    return bool(packed)
