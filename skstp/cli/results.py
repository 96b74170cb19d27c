"""The folder of one video's proposals, which survives a kill at any moment and never mixes two runs.

A run works in a sub-folder named after a digest of its video and its settings, so it can only ever resume itself.
Files move up from there once all are whole, under a record of the run that they belong to.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import skstp
from skstp.cli.options import prepare_output
from skstp.io.atomic import atomic_path

if TYPE_CHECKING:
    from skstp.tubes import Tubes

RECORD = "skstp-run.json"
TUBES = "proposals.tubes"
_VERSION = 1


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _read_record(path: Path) -> tuple[dict[str, Any], set[str]]:
    """Return the settings of the run that a folder holds, and the names of its files."""
    if not path.is_file():
        return {}, set()
    try:
        record = json.loads(path.read_bytes())
        if record["version"] <= _VERSION:
            return dict(record["settings"]), set(record["files"]) & {entry.name for entry in path.parent.iterdir()}
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is damaged. Delete it, or choose another --output.") from None
    raise ValueError(f"{path} was written by a newer skstp. Upgrade, or choose another --output.")


class Results:
    """Claim a folder for the files ``wanted`` of a run. ``settings`` must hold all that they depend on."""

    def __init__(self, folder: Path, settings: dict[str, Any], wanted: list[str], overwrite: bool) -> None:
        earlier, present = _read_record(folder / RECORD)
        if present and earlier != settings and not overwrite:
            changed = ", ".join(name for name in settings if earlier.get(name) != settings[name])
            raise FileExistsError(
                f"{folder} holds the results of another run (it differs in: {changed}). "
                "Choose another --output, or pass --overwrite."
            )
        prepare_output(folder, [name for name in wanted if name not in present], overwrite)
        self.folder, self.settings = folder, settings
        self.stale = present if overwrite else set()
        self.kept = present - self.stale
        self.missing = [name for name in wanted if name not in self.kept]
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        self.workspace = folder / f"unfinished-{digest[:16]}"

    @property
    def has_all_shots(self) -> bool:
        return TUBES in self.kept

    def _shot_files(self) -> list[Path]:
        return [self.folder / TUBES] if self.has_all_shots else sorted(self.workspace.glob("shot-*.tubes"))

    def shots(self) -> Iterator["Tubes"]:
        """Yield the shots that are done, one in memory at a time."""
        for path in self._shot_files():
            yield from skstp.io.read_shots(path)

    def next_frame(self) -> int | None:
        """Return the frame after the last shot that is done, if any is."""
        if not (files := self._shot_files()):
            return None
        *_, last = skstp.io.read_shots(files[-1])
        return last.start + last.n_frames * last.stride

    def add(self, shot: "Tubes") -> None:
        skstp.io.write_tubes(shot, self.workspace / f"shot-{shot.start:010d}.tubes", overwrite=True)

    def publish(self) -> None:
        """Move the missing files up from the workspace, in place of any earlier run's."""
        for name in sorted({*self.stale, *self.missing}):
            _remove(self.folder / name)
        record = {"version": _VERSION, "settings": self.settings, "files": sorted({*self.kept, *self.missing})}
        with atomic_path(self.folder / RECORD, overwrite=True) as partial:
            partial.write_text(json.dumps(record, indent=2) + "\n", "utf-8")
        for name in self.missing:
            (self.workspace / name).replace(self.folder / name)
        _remove(self.workspace)
