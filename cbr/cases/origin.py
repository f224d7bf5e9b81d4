"""Where a case base was read from."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The file that some cases came from, and the column that holds their solutions."""

    path: Path  # Absolute.
    target: str | None
    sha256: str

    @property
    def file(self) -> str:
        """The file's name, without its folder."""
        return self.path.name
