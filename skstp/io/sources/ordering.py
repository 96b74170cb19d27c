"""The order of frames, from the numbers in their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
_Key = tuple[int | Decimal, ...]


def series_of(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Group files whose names differ only in their numbers, under the name with ``/`` for each number."""
    series = defaultdict(list)
    for path in paths:
        series[_NUMBER.sub("/", path.stem.lower())].append(path)
    return series


def numbers_in(path: Path) -> tuple[str, ...]:
    """Return the numbers in a file's name, as they are written."""
    return tuple(_NUMBER.findall(path.stem))


def _steps(keys: list[_Key]) -> list[int | Decimal]:
    return [after[-1] - before[-1] for before, after in pairwise(sorted(keys)) if before[:-1] == after[:-1]]


def _evenly_spaced(keys: list[_Key]) -> bool:
    return len(steps := _steps(keys)) >= 2 and 0 < 10 * max(steps) < 11 * min(steps)


def _magnitudes(numbers: list[str]) -> list[list[_Key]]:
    """Return the plausible readings of numbers such as 1.25: as a decimal, or as take 1 and frame 25."""
    parts = [re.findall(r"\d+", number) for number in numbers]
    length = max(map(len, parts))
    parts = [[*each, *["0"] * (length - len(each))] for each in parts]
    counters: list[_Key] = [tuple(map(int, each)) for each in parts]
    if length == 1:
        return [counters]
    decimals: list[_Key] = [(*map(int, each[:-2]), Decimal(".".join(each[-2:]))) for each in parts]
    # Where the widths vary, a counter is not written as 1.05, nor a decimal as 1.10.
    ends = [each[-1] for each in parts if len(each[-1]) > 1]
    leading, trailing = any(end[0] == "0" for end in ends), any(end[-1] == "0" for end in ends)
    if leading and not trailing:
        return [decimals]
    if trailing and not leading and 1 in _steps(counters):
        return [counters]
    # Times are rounded, but a counter keeps its step exactly. Two equal steps other than 1 may be chance.
    steps = _steps(counters)
    is_counting = _evenly_spaced(counters) and len({*steps}) == 1 and (steps[0] == 1 or len(steps) > 2)
    return [decimals] * _evenly_spaced(decimals) + [counters] * is_counting or [decimals, counters]


def _readings(numbers: list[str], may_be_sign: bool) -> list[list[_Key]]:
    """Return the plausible values of one number of each name. A dash that some lack is a minus sign."""
    dashes = [number[0] == "-" for number in numbers]
    unsigned = _magnitudes(numbers)
    if all(dashes) and not may_be_sign:
        return unsigned
    signed = [
        [tuple(-part for part in key) if dash else key for key, dash in zip(keys, dashes, strict=True)]
        for keys in unsigned
    ]
    return signed + unsigned if all(dashes) else signed


def _sort_series(name: str, paths: list[Path]) -> list[Path]:
    columns = zip(*map(numbers_in, paths), strict=True)
    # The dash of frame-1 or 2024-01 only joins, but that of -1 or t_-1 may be a sign.
    signs = [f"_{name}"[place] in "_=" for place, letter in enumerate(name) if letter == "/"]
    readings = [_readings(list(column), sign) for column, sign in zip(columns, signs, strict=True)]
    one, other = (
        sorted(range(len(paths)), key=lambda index: [keys[choice][index] for keys in readings]) for choice in (0, -1)
    )
    for first, second in zip(one, other, strict=True):
        if first != second:
            raise ValueError(
                f"{paths[0].parent} holds {paths[first].name} and {paths[second].name}, and either could come first: "
                "their numbers may be decimals or negative, or may count frames. Number the frames 0, 1, 2 and so on, "
                "or pass the list of their paths in order."
            )
    return [paths[index] for index in one]


def in_order(paths: Sequence[Path]) -> list[Path]:
    """Correct the natural order of files for decimals and minus signs, or refuse names that allow two orders."""
    if not any(re.search("[-.,]", path.stem) for path in paths):
        return list(paths)
    moves: dict[Path, Path] = {}
    for name, series in series_of(paths).items():
        moves.update(zip(series, _sort_series(name, series), strict=True))
    return [moves[path] for path in paths]
