"""What the tests of files share."""

import tracemalloc
from contextlib import contextmanager

import pyarrow as pa

from tests.conftest import INPUTS

FILES = INPUTS / "files"
_POOLS = []  # Each must outlive whatever Arrow took from it.


def saved(folder, name, content):
    """Write text or bytes to a file, and return its path."""
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def uses_in(file):
    """Return the use of each of a case file's columns."""
    return {column["name"]: column["use"] for column in file.summary["columns"]}


@contextmanager
def most_memory(size):
    """Fail if Python, numpy and Arrow take more than this many bytes at their peaks."""
    usual = pa.default_memory_pool()
    _POOLS.append(pool := pa.proxy_memory_pool(usual))
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] + pool.max_memory() < size
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)
