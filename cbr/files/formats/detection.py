"""Which format a file is in. Its content decides, since names such as ``.dat`` say little."""

import gzip
import io
import zlib
from pathlib import Path

from cbr.errors import InputError
from cbr.files.formats import arff, delimited, libsvm
from cbr.files.grid import Grid
from cbr.files.text import Text
from cbr.limits import MOST_BYTES

FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".data"], "csv"),
    **dict.fromkeys([".libsvm", ".svm"], "libsvm"),
    **{".arff": "arff", ".dat": "keel", ".tab": "orange", ".xlsx": "xlsx"},
}
SUFFIXES = tuple(FORMATS)
GZIP = b"\x1f\x8b"


def suffix_of(path: Path) -> str:
    """Return the ending that names a file's format."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def bytes_of(path: Path) -> bytes:
    """Return a file's bytes as they are stored."""
    try:
        _check_length(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror}. Check the path.") from error


def unpacked(content: bytes) -> bytes:
    """Undo gzip, if the bytes are compressed."""
    if not content.startswith(GZIP):
        return content
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Its gzip data is damaged: {error}. Fetch it again.") from error
    _check_length(len(content))
    return content


def _check_length(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"It is larger than the limit of {MOST_BYTES // 2**20} MiB. Load it with pandas or "
            "polars and pass the frame to CaseBase, or maintain one part at a time."
        )


def grid_of(
    content: bytes,
    suffix: str,
    encoding: str | None,
    separator: str | None,
    header: bool | None,
    sheet: str | None,
) -> Grid:
    """Read the cells of a file in any format."""
    if not content:
        raise InputError("It is empty. Check that the export finished.")
    if content.startswith(b"PK\x03\x04") or suffix == ".xlsx":
        from cbr.files.formats.workbook import read_workbook  # openpyxl is slow to import.

        return read_workbook(content, sheet, header)
    if content.startswith((b"\xd0\xcf\x11\xe0", b"PAR1")):
        raise InputError("It is an old Excel or a Parquet file. Save it as xlsx or CSV.")
    text = Text.decode(content, encoding)
    if suffix == ".arff" or arff.is_arff(text):
        return arff.read_arff(text)
    if separator is None and (FORMATS.get(suffix) == "libsvm" or libsvm.is_libsvm(text)):
        return libsvm.read_libsvm(text)
    if suffix == ".tab" and delimited.is_orange(text):
        return delimited.read_orange(text)
    return delimited.read_delimited(text, separator, header)
