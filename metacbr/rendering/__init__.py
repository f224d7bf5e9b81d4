"""The report: one page that explains a maintenance run, and its plots as figures."""

import html
from functools import cached_property
from typing import TYPE_CHECKING

from cbr.errors import InputError
from cbr.files import check_outputs
from cbr.runtime.storage import FilePath, write_atomically
from metacase.result import Result
from metacbr.rendering.figures import figures_of
from metacbr.rendering.page import page_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Report:
    """The report on a ``result``. In a notebook it shows itself."""

    def __init__(self, result: Result) -> None:
        self.result = result

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The plots: ``frontier``, ``profile`` and ``map``.

        Where they apply, there are also ``recall``, ``weights`` and ``threshold``.
        """
        return figures_of(self.result)

    @cached_property
    def html(self) -> str:
        """The whole page, which needs no network."""
        return page_of(self.result, self.figures, {})

    def _repr_html_(self) -> str:
        page = html.escape(self.html)
        style = "width:100%;height:720px;border:0"
        return f'<iframe srcdoc="{page}" sandbox="allow-scripts" style="{style}"></iframe>'


def report(result: Result, path: FilePath | None = None, *, force: bool = False) -> Report:
    """Return the report on a result of ``maintain``, and write it to ``path`` if one is given.

    An existing file is replaced only with ``force``.
    """
    if not isinstance(result, Result):
        raise InputError(f"A report needs the result of maintain, not {type(result).__name__}.")
    made = Report(result)
    if path is not None:
        check_outputs([path], [result.cases.origin.path] if result.cases.origin else [], force)
        write_atomically(path, made.html.encode())
    return made
