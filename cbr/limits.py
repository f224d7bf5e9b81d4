"""The sizes past which input is refused at once, rather than by running out of memory."""

from cbr.errors import InputError

MOST_CASES = 2_000_000
MOST_CELLS = 200_000_000
MOST_BYTES = 512 * 2**20  # Of a file, once it is unpacked.
MOST_NUMBERS_IN_VECTORS = 800_000_000  # They take half the room of other cells.
MOST_BINARY_BYTES = 8 * 2**30  # Of a Parquet or NumPy file, which is not held whole.
MOST_BYTES_OF_A_COLUMN = 2**30  # Of text in such a file.
MOST_COLUMNS = 500_000  # Of a file.
MOST_LINES = 5 * MOST_CASES  # Blank lines, and cells of several lines, are no cases.
LONGEST_LINE = 16 * 2**20
MOST_CASES_FOR_A_FUNCTION = 10_000
MOST_NEIGHBOURS = 200_000_000
MOST_CELLS_IF_NEARLY_EMPTY = 25_000_000
NEARLY_EMPTY = 200  # From so many cells for each one that is stored.


def check_size(cases: int, columns: int) -> None:
    """Refuse a table that is too large to hold densely."""
    if cases > MOST_CASES:
        raise InputError(
            f"There are {cases:,} cases, and the limit is {MOST_CASES:,}. "
            "Maintain a sample, or one part at a time."
        )
    if cases * columns > MOST_CELLS:
        raise InputError(
            f"{cases:,} cases by {columns:,} columns is more than the limit of "
            f"{MOST_CELLS:,} cells (zeros count too). Use fewer attributes or fewer cases."
        )


def check_vector_size(cases: int, width: int) -> None:
    """As ``check_size``, for vectors of float32."""
    check_size(cases, 1)
    if cases * width > MOST_NUMBERS_IN_VECTORS:
        raise InputError(
            f"{cases:,} vectors of {width:,} numbers are more than the limit of "
            f"{MOST_NUMBERS_IN_VECTORS:,} numbers. Use shorter vectors or fewer cases."
        )


def check_sparse_size(cases: int, columns: int, stored: int) -> None:
    """As ``check_size``, for a table that stores only some cells, and is about to be filled."""
    check_size(cases, columns)
    if cases * columns > max(MOST_CELLS_IF_NEARLY_EMPTY, NEARLY_EMPTY * stored):
        raise InputError(
            f"{cases:,} cases by {columns:,} columns are nearly all zeros, and the limit for such "
            f"a table is {MOST_CELLS_IF_NEARLY_EMPTY:,} cells, since zeros take memory too. Drop "
            "the rare attributes, or reduce them with a truncated SVD."
        )


def check_file_size(cases: int, columns: int) -> None:
    """As ``check_size``, for a file, in which each column is looked at by itself."""
    check_size(cases, columns)
    if columns > MOST_COLUMNS:
        raise InputError(
            f"There are {columns:,} columns, and the limit for a file is {MOST_COLUMNS:,}. "
            "Use fewer attributes, or pass an array to CaseBase."
        )


def check_bytes(size: int, most: int = MOST_BYTES) -> None:
    """Refuse a file that is, or unpacks to, too many bytes."""
    if size > most:
        remedy = "Save it as Parquet, without gzip, or" if most == MOST_BYTES else "You can"
        raise InputError(
            f"It holds more than the limit of {most // 2**20:,} MiB. {remedy} maintain one part "
            "at a time."
        )


def check_text_column(name: str, size: int) -> None:
    """Refuse a column of a binary file that unpacks to too many bytes."""
    if size > MOST_BYTES_OF_A_COLUMN:
        raise InputError(
            f"Column {name!r} holds more than the limit of {MOST_BYTES_OF_A_COLUMN // 2**20:,} "
            "MiB. Leave it out."
        )


def check_block(queries: int, stored: int) -> None:
    """Refuse a block of distances that is too large to hold."""
    if queries * stored > MOST_NEIGHBOURS:
        raise InputError(
            f"{queries:,} by {stored:,} distances is more than the limit of {MOST_NEIGHBOURS:,}. "
            "Ask for them a block at a time."
        )


def check_neighbours(cases: int, k: int) -> None:
    """Refuse neighbour lists that are too large to hold."""
    if cases * k > MOST_NEIGHBOURS:
        raise InputError(
            f"{k:,} neighbours for each of {cases:,} cases is more than the limit of "
            f"{MOST_NEIGHBOURS:,} in all. Use a smaller k."
        )
