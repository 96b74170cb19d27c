"""The shots of an unfinished ``skstp propose``, which survive a kill at any moment.

They lie in a sub-folder named after a digest of the video and the settings, so a run can only ever resume itself.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import skstp
from skstp.io.atomic import atomic_path

if TYPE_CHECKING:
    from skstp.tubes import Tubes

_OURS = re.compile(r"(shot-\d{10}|\.partial-[0-9a-f]{32})\.tubes")


def _end(shot: "Tubes") -> int:
    return shot.start + shot.n_frames * shot.stride


class Workspace:
    """The finished shots of the run with these ``settings``, which begins at frame ``start``."""

    def __init__(self, output: Path, settings: dict[str, Any], start: int) -> None:
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        self.folder, self.start = output / f"unfinished-{digest[:16]}", start
        self._read = lru_cache(1)(lambda path: list(skstp.io.read_shots(path)))  # A clip of one shot is read once.

    def _path(self, frame: int) -> Path:
        return self.folder / f"shot-{frame:010d}.tubes"

    def _stored(self) -> Iterator["Tubes"]:
        frame = self.start
        while (path := self._path(frame)).exists():
            shots = self._read(path)
            if [(shot.start, shot.n_frames > 0) for shot in shots] != [(frame, True)]:
                raise ValueError(f"{path} does not hold the shot at frame {frame}. Move it away, and run again.")
            yield shots[0]
            frame = _end(shots[0])

    def shots(self) -> Iterator["Tubes"]:
        """Yield the shots up to the first that is missing, one in memory at a time."""
        from skstp.tubes.ids import with_distinct_ids

        return with_distinct_ids(self._stored())  # each attempt at a run counts its tubes from 0

    def others(self) -> list[Path]:
        """Return the unfinished runs in the same output folder that this one cannot resume."""
        return sorted({*self.folder.parent.glob(f"unfinished-{'[0-9a-f]' * 16}")} - {self.folder})

    def next_frame(self) -> int:
        """Return the first frame that is not done."""
        return max(map(_end, self.shots()), default=self.start)

    def add(self, shot: "Tubes") -> None:
        from skstp.io.formats import native

        with atomic_path(self._path(shot.start), overwrite=True) as partial:
            # It is read several times and soon deleted. Given the video, each shot would search it for its end.
            native.write([shot], partial, video=None, compress=False)

    def remove(self) -> None:
        """Delete the shots, and the folder unless somebody has put something else there."""
        for path in self.folder.glob("*.tubes"):
            if _OURS.fullmatch(path.name):
                path.unlink()
        with suppress(OSError):
            self.folder.rmdir()
