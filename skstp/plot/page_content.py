"""What the review page holds of a video's results."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from skstp.plot.colours import TUBE_COLOURS
from skstp.plot.footage import best, best_of_shots, video_of
from skstp.plot.frame_packing import packed_frames
from skstp.review.digest import ResultsDigest
from skstp.review.mending import DOUBTFUL
from skstp.review.record import FORMAT, VERSION
from skstp.tubes import Tubes, frame_shape_of


def _spans(flags: np.ndarray, frames: np.ndarray) -> list[list[int]]:
    """Return the first and the last frame of each run of flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return np.column_stack([frames[edges[::2]], frames[edges[1::2] - 1]]).tolist()


def _describe_tubes(shot: Tubes) -> list[dict[str, Any]]:
    frames, present = shot.frames, shot.present
    return [
        {
            "id": int(shot.ids[rank]),
            "name": shot.names[rank] if shot.names else "",
            "score": round(score, 2) if np.isfinite(score) else None,
            "primary": bool(shot.primary[rank]),
            "spans": _spans(present[rank], frames),
            "doubts": _spans(shot.confidence[rank] < DOUBTFUL, frames),
        }
        for rank, score in enumerate(shot.scores.tolist())
    ]


class PageContent:
    """The tubes of a page, packed as their shots come, so that only one shot is in memory.

    Attributes
    ----------
    shots : list of Tubes
        The frames of each shot, with no tubes.
    step : int
        The page holds every ``step``-th frame of each shot from its first, so the shortest shot has one too.
    frames : list of list of bytes
        Those frames of each shot, as `packed_frames` gives them.
    frame_shape : (int, int)
    """

    def __init__(
        self, tubes: Tubes | Iterable[Tubes], video: Any, top: int | str | None, max_frames: int, max_side: int
    ) -> None:
        self.shots: list[Tubes] = []
        self.frames: list[list[bytes]] = []
        self.step, self._free_id, self._digest = 1, 0, ResultsDigest()
        self._descriptions: list[dict[str, Any]] = []
        n_frames = 0
        for shot in (shot for shot in best_of_shots(tubes, None) if shot.n_frames):
            if not self.shots:
                self.frame_shape = frame_shape_of(shot) or video_of(shot, video).frame_shape
            n_frames += shot.n_frames
            while n_frames > max_frames * self.step:  # The length is not known in advance, so thin out as it grows.
                self.frames, self.step = [frames[::2] for frames in self.frames], 2 * self.step
            self._add(shot, best(shot, top), min(1, max_side / max(self.frame_shape)))

    def _add(self, shot: Tubes, held: Tubes, scale: float) -> None:
        self._digest.add(shot)
        self._free_id = max(self._free_id, int(shot.ids.max(initial=-1)) + 1)
        self._descriptions.append({"found": len(shot), "tubes": _describe_tubes(held)})
        self.frames.append(list(packed_frames(held, range(0, shot.n_frames, self.step), self.frame_shape, scale)))
        self.shots.append(shot[:0])

    def describe(self) -> dict[str, Any]:
        """Return all but the frames, as ``templates/review/results.js`` reads it."""
        return {
            "review": {"format": FORMAT, "version": VERSION, "results": self._digest.hexdigest()},
            "height": self.frame_shape[0],
            "width": self.frame_shape[1],
            "colours": TUBE_COLOURS,
            "freeId": self._free_id,
            "shots": [
                {"first": shot.start, "last": int(shot.frames[-1]), "step": self.step * shot.stride} | description
                for shot, description in zip(self.shots, self._descriptions, strict=True)
            ],
        }
