"""``skstp-run.json``: what skstp wrote into a folder, with a checksum of each file.

The names of its files are only ever compared with those found in its folder, so they cannot point outside it.
"""

import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skstp.io.formats.versions import check_version

RECORD = "skstp-run.json"
VERSION = 2
_FILE_MANAGERS_FILES = {".DS_Store", "Thumbs.db"}


def files_below(path: Path) -> dict[str, Path]:
    """Return all but the folders at or below ``path``, by their relative names. Links are not followed."""
    if path.is_symlink() or not path.is_dir():
        return {".": path}
    return {
        Path(child.name, name).as_posix(): file
        for child in sorted(path.iterdir())
        if child.name not in _FILE_MANAGERS_FILES
        for name, file in files_below(child).items()
    }


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Entry(NamedTuple):
    """A file or sub-folder that skstp wrote.

    ``writer`` is None for what is left of a run that was replaced. ``sha256`` has the checksum of each of
    `files_below`, or is None for what version 1 wrote.
    """

    writer: str | None
    sha256: dict[str, str] | None

    @classmethod
    def of(cls, path: Path, writer: str) -> Entry:
        return cls(writer, {name: _checksum(file) for name, file in files_below(path).items()})


def find_change(path: Path, entry: Entry | None) -> str | None:
    """Return a sentence on the first file at or below ``path`` that is not as skstp wrote it, if there is one."""
    checksums = (entry and entry.sha256) or {}
    for name, file in files_below(path).items():
        if name not in checksums:
            return f"{file} was not written by skstp"
        if file.is_symlink() or not file.is_file() or _checksum(file) != checksums[name]:
            return f"{file} has been changed since skstp wrote it"
    return None


@dataclass
class RunRecord:
    """The entries of a folder that skstp wrote, and the settings of the run that can be added to.

    ``whole`` says that the folder is a single result, such as a YOLO dataset, and not a place for several.
    ``video`` is where the run's video lay, from the folder. It is only a hint: ``settings`` has the video's digest.
    """

    entries: dict[str, Entry] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    whole: bool = False
    video: str | None = None

    @classmethod
    def read(cls, folder: Path) -> RunRecord:
        """Return the record of a folder, without the entries that are gone. It is empty if there is none."""
        if not os.path.lexists(path := folder / RECORD):
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            check_version(stored["version"], VERSION)
            if stored["version"] == 1:
                entries, whole = dict.fromkeys(stored["files"], Entry("propose", None)), False
            else:
                entries, whole = {name: Entry(**entry) for name, entry in stored["files"].items()}, stored["whole"]
            if not all(isinstance(entry.sha256, dict | None) for entry in entries.values()):
                raise TypeError("checksums must be given by name")
            settings, video = dict(stored["settings"]), stored.get("video") and str(stored["video"])
        except json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError, IsADirectoryError:
            raise ValueError(f"{path} is damaged, or is not skstp's. Move it away, or write somewhere else.") from None
        except ValueError as error:
            raise ValueError(f"Cannot read {path}: {error}") from None
        present = {child.name for child in folder.iterdir()} - {RECORD}
        return cls({name: entry for name, entry in entries.items() if name in present}, settings, whole, video)

    def write(self, folder: Path) -> None:
        files = {name: entry._asdict() for name, entry in sorted(self.entries.items())}
        stored = {
            "version": VERSION,
            "whole": self.whole,
            "video": self.video,
            "settings": self.settings,
            "files": files,
        }
        (folder / RECORD).write_text(json.dumps(stored, indent=2) + "\n", "utf-8")
