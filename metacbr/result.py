"""The result of ``maintain``, as it prints and exports."""

import json

from metacase import result
from metacbr.documents import of_result
from metacbr.result_text import result_lines
from metacbr.terminal import Document, text_of


class Result(result.Result):
    __doc__ = result.Result.__doc__

    def __str__(self) -> str:
        document = self.to_dict()
        return text_of(result_lines(document), document)

    def to_dict(self) -> Document:
        """Return what ``metacbr maintain --json`` prints, as plain dicts and lists."""
        return of_result(self)

    def to_json(self) -> str:
        """Return ``to_dict`` as strict JSON."""
        return json.dumps(self.to_dict(), allow_nan=False)
