"""What the commands print. Results go to standard output, and all else to standard error."""

import errno
import json
import logging
import os
import re
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

# The library's messages name its parameters as the remedy.
_OPTIONS = {
    "allow_partial=True": "--allow-partial",
    "missing='skip'": "--skip-missing",
    "format=": "--label-format=",
    "first_frame=": "--first-frame=",
    "video_id=": "--video-id=",
    "video= or frame_shape=": "--video",
    "video=, or give the Tubes a frame_shape": "--video",
    "video=": "--video",
    "val=": "--val",
    "choose another storage or study name": "choose another --output",
}


def printable(text: str) -> str:
    """Escape what a terminal would obey or could not encode. A file's name may hold anything."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str) -> None:
    print(f"skstp: {printable(text)}", file=sys.stderr)


def describe_error(error: BaseException | str) -> str:
    """Return an error or a warning as one line, in the terms of the command line."""
    if isinstance(error, BaseException) and os.environ.get("SKSTP_DEBUG"):
        traceback.print_exception(error)
    if hasattr(error, "format_message"):  # a usage error, whose class depends on the version of Typer
        text = f"{error.format_message().rstrip('.')}. See --help."
    elif isinstance(error, OSError) and error.filename:
        text = f"{error.filename2 or error.filename}: {error.strerror}."
    elif isinstance(error, OSError) and error.errno == errno.ENOSPC:  # A failed write does not say to which file.
        text = f"{error.strerror}. Make room in the output folder and in the temporary one, and run again."
    elif isinstance(error, OSError | ValueError | TypeError | ImportError | Warning | str):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error} (set SKSTP_DEBUG=1 for the traceback)"
    for parameter, option in _OPTIONS.items():
        text = f" {text}".replace(f" {parameter}", f" {option}")
    return re.sub(r"\s*\n\s*", " ", text).strip()


def counted(**counts: int) -> str:
    """Return counts with their nouns, as in "1 tube, 12 frames"."""
    return ", ".join(f"{number} {noun}{'s' * (number != 1)}" for noun, number in counts.items())


def table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> list[str]:
    """Return aligned lines: the first column to the left, and the others to the right."""
    cells = [header, *([f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths, strict=True)]) for row in cells]


def print_result(as_json: bool, result: dict[str, Any], lines: Iterable[str]) -> None:
    text = json.dumps(result, indent=2, allow_nan=False) if as_json else "\n".join(map(printable, lines))
    if text:
        print(text, flush=True)


@contextmanager
def short_messages() -> Iterator[None]:
    """Within the block, a warning is one line and is given once, and libraries print no lines of their own."""
    # OpenCV and tifffile would print their own lines about a bad file, above ours.
    logging.getLogger("tifffile").disabled = True
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    with warnings.catch_warnings():
        say_once = cache(say)  # each pass over a damaged video warns anew
        warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {describe_error(message)}")
        yield
