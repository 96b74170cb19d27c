"""The small text files of datasets: lists of names, and rows of numbers."""

import re
from pathlib import Path


def read_rows(path: Path) -> dict[int, list[str]]:
    """Return the fields of each line that has any, by line number."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from None
    # A comma between digits parts fields only in a line with no other separator: elsewhere it may be a decimal mark.
    rows = (
        re.split(r"[\s;|]+|,(?!\d)" if re.search(r"\d[\s;|]+\d", line) else r"[\s;|,]+", line.replace('"', ""))
        for line in lines
    )
    return {number: list(filter(None, row)) for number, row in enumerate(rows, start=1) if any(row)}


def read_names(path: Path) -> list[str]:
    """Return the first field of each line, without the ``*`` that marks a sequence as chosen."""
    return [row[0].lstrip("*") for row in read_rows(path).values()]


def parse_numbers(fields: list[str], path: Path, line: int, form: str) -> list[float]:
    """Return ``fields`` as numbers, or say which line is not of the ``form`` that it should be."""
    if not all(re.fullmatch(r"[-+]?\d+(\.\d*)?([eE][-+]?\d)?", field) for field in fields):
        raise malformed(fields, path, line, form)
    return [float(field) for field in fields]


def malformed(fields: list[str], path: Path, line: int, form: str) -> ValueError:
    return ValueError(f"{path}, line {line}: expected {form}, and got {' '.join(fields)[:80]!r}. Correct or remove it.")
