"""Showing that long work is under way."""

import threading
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

_Item = TypeVar("_Item")


def progress(items: Iterable[_Item], label: str, total: int | None = None) -> Iterable[_Item]:
    """Show a bar with the time left on standard error, on a terminal, once the work is long."""
    if threading.current_thread() is not threading.main_thread():
        return items
    return tqdm(items, desc=label, total=total, disable=None, leave=False, delay=1)
