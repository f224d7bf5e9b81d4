"""What the user asks of a file's columns, and what each is then used as."""

from collections.abc import Collection
from dataclasses import dataclass, field

from cbr.arrays import Array, Floats
from cbr.cases.attribute import Parsed
from cbr.cases.table import Table
from cbr.similarity.sentences import GivenModel


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """The columns that the user named, each by name or position. They overrule every guess."""

    task: str
    target: object
    id: object
    group: object
    time: object
    ignore: object
    nominal: object
    weighted: Collection[object]  # A column that has a weight is meant as an attribute.
    text: object
    model: GivenModel | None  # The one that embeds the text.
    metric: str | None


@dataclass
class Roles:
    """What each column is used as, and the values of those that are used."""

    uses: list[str]
    target: int | None
    table: Table
    parsed: dict[int, Parsed]  # The attributes and the target, by column.
    key: int | None  # The column of ids.
    guessed: list[int] = field(default_factory=list)  # Those set aside without being asked.
    groups: Array | None = None
    times: Floats | None = None
    unread_text: str | None = None  # Free text that is most of the file, and is not compared.
    texts: Array | None = None
