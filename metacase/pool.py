"""The editors that a run may choose from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cbr.errors import InputError
from maintenance.editor import Editor, check_task, name_of
from maintenance.registry import as_editor, editor_classes

# The four of Bridge's talk.
TALK = ("renn", "crr", "icf", "cbe")
SIZES = ("2%", "5%", "10%", "15%", "22%", "33%", "50%", "70%")


@dataclass(frozen=True)
class Pool:
    """Editors under the user's own names. The meta-case base knows them by ``name_of``."""

    editors: dict[str, Editor]

    def by_canonical_name(self) -> dict[str, Editor]:
        """Return the editors under the names that their outcomes are stored by."""
        return {name_of(editor): editor for editor in self.editors.values()}


def pool_of(editors: Any, task: str, k: int, seed: int, balanced: bool = False) -> Pool:
    """Return the pool of one or several editors, each given as a name or an object."""
    single = isinstance(editors, str | Editor) or not isinstance(editors, Iterable)
    pool: dict[str, Editor] = {}
    for given in [editors] if single else editors:
        editor = as_editor(given, k=k, random_state=seed, balanced=balanced or None)
        check_task(editor, task)
        name = given.strip() if isinstance(given, str) else name_of(editor)
        if name_of(editor) not in map(name_of, pool.values()):
            pool[name] = editor
    if not pool:
        raise InputError("The list of editors is empty. Name some, or leave the list out.")
    return Pool(pool)


def catalogue(task: str, k: int) -> list[str]:
    """Return every editor that suits the task and k, with ``compact`` at several sizes."""
    names = [
        name
        for name, editor in editor_classes().items()
        if task in editor.tasks and (k == 1 or not editor.only_1nn) and name != "none"
    ]
    return names + [f"compact(keep={size})" for size in SIZES]
