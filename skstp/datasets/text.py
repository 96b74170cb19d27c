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


def read_numbers(path: Path, form: str, *, count: int | None = None) -> dict[int, list[float]]:
    """Return the numbers of each line (or its first ``count``) by line number, passing over titles above the first.

    ``form`` says in words what a line should hold.
    """
    rows: dict[int, list[float]] = {}
    for line, fields in read_rows(path).items():
        if all(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", field) for field in fields[:count]):
            rows[line] = [float(field) for field in fields[:count]]
        elif rows or re.match(r"\W*\d", fields[0]):
            raise malformed(path, line, form)
    return rows


def malformed(path: Path, line: int, form: str) -> ValueError:
    found = " ".join(read_rows(path)[line])[:80]
    return ValueError(f"{path}, line {line}: expected {form}, and got {found!r}. Correct or remove the line.")
