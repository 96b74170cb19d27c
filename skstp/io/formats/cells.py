"""Tables of text as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

_SEPARATORS = ";\t|, "  # the comma comes late, as it may be a decimal mark
_TITLE_LINES = 20
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}


class Line(NamedTuple):
    """The cells of a line, and where it stands."""

    place: str
    cells: list[str]

    def number(self, column: int) -> float:
        """Return a cell's number, or NaN if it is left blank."""
        if is_number(cell := self.cells[column].strip()):
            return float(cell.replace(",", "."))
        if cell.lower() in MISSING:
            return float("nan")
        raise ValueError(f"{self.place}: {cell!r} is not a number. Write numbers plainly, as in 1234.5.")

    def integer(self, column: int) -> int:
        if (cell := self.cells[column].strip()).isdecimal():  # A float would round a long id.
            return int(cell)
        if not (number := self.number(column)).is_integer():
            raise ValueError(f"{self.place}: {self.cells[column]!r} is not a whole number, as frames and ids must be.")
        return int(number)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def _lines(text: str, separator: str, prefix: str) -> Iterator[Line]:
    """Yield the lines that are not blank. A quoted cell may hold a line break, but not what looks like more rows."""
    reader, first = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            later = (part for cell in cells for part in cell.split("\n")[1:]) if reader.line_num > first else ()
            if any(sum(map(is_number, part.split(separator))) >= 4 for part in later):
                raise csv.Error("a cell runs on into the next rows")
            if "".join(cells).strip():
                yield Line(f"{prefix}line {first}", cells)
            first = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{prefix}line {first}: {error}. Look for a quote that is not closed.") from None


def split(text: str, is_first: Callable[[list[str]], bool], prefix: str = "") -> tuple[list[Line], str]:
    """Return the lines that are not blank, from the first that ``is_first``, and the separator that made it so.

    Only titles may come before that line. There are no lines if there is no such line.
    """
    for separator in _SEPARATORS:
        lines = _lines(text, separator, prefix)
        for line in islice(lines, _TITLE_LINES):
            if is_first(line.cells):
                return [line, *lines], separator
            if all(is_number(cell) for cell in line.cells if cell):
                break
    return [], ","


def check_marks(lines: list[Line], columns: Iterable[int], separator: str) -> None:
    """Refuse numbers whose point or comma could as well set off thousands."""
    columns = list(columns)
    cells = [(line.place, line.cells[column].strip()) for line in lines for column in columns]
    for mark in ",." if separator == ";" else ",":
        marked = [(place, cell) for place, cell in cells if mark in cell and is_number(cell)]
        if marked and all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in marked):
            place, cell = marked[0]
            raise ValueError(
                f"{place}: {cell!r} could be {cell.replace(mark, '')} or a decimal. "
                "Save the file with commas between cells, decimal points, and no thousands separators."
            )
