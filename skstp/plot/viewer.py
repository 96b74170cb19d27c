"""A web page on which to scrub through a clip and its tubes."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from skstp.io.atomic import check_not_input
from skstp.io.video import shrink
from skstp.plot.colours import tube_colour
from skstp.plot.footage import best_of_shots, frame_rate, shot_frames, video_of
from skstp.plot.html import image_url, write_page
from skstp.runtime.progress import report
from skstp.tubes import Tubes


def _describe(shot: Tubes) -> dict[str, Any]:
    scores = [round(score, 3) if np.isfinite(score) else None for score in shot.scores.tolist()]
    tubes = [
        {"id": tube_id, "name": name, "score": score, "colour": tube_colour(tube_id)}
        for tube_id, name, score in zip(shot.ids.tolist(), shot.names or [""] * len(shot), scores, strict=True)
    ]
    return {"first": shot.start, "last": int(shot.frames[-1]), "tubes": tubes}


def write_tubes_page(
    tubes: Tubes | Iterable[Tubes],
    path: str | os.PathLike[str],
    video: Any = None,
    *,
    top: int | None = 100,
    title: str | None = None,
    max_frames: int = 300,
    max_side: int = 720,
    overwrite: bool = False,
) -> None:
    """Write one HTML file, with the frames inside it, to scrub through the clip, choose the top k and toggle tubes.

    Parameters
    ----------
    tubes : Tubes or iterable of Tubes
        One clip's tubes, or the shots that `~skstp.propose_shots` yields.
    path : path
    video : path, array or Video, optional
        As in `plot_tubes`.
    top : int or None
        How many tubes of each shot the page holds.
    title : str, optional
        By default the name of the video, without its folder.
    max_frames, max_side : int
        These bound the size of the file. Of a longer video the page holds every second frame, or fourth, and so on.
    overwrite : bool
        Whether to replace an existing file.
    """
    if max_frames < 1 or max_side < 1:
        raise ValueError(f"max_frames and max_side must be at least 1; got {max_frames!r} and {max_side!r}.")
    shots: list[dict[str, Any]] = []
    frames: list[dict[str, Any]] = []
    step = 1
    for count, (shot, index, frame) in enumerate(shot_frames(best_of_shots(tubes, top), video)):
        if count == 0:
            source, (height, width) = video_of(shot, video), frame.shape[:2]
            check_not_input(path, [source])
        if index == 0:
            shots.append(_describe(shot))
        if count % step == 0:
            boxes = shot.boxes[:, index].astype(float).round(1).tolist()
            frames.append(
                {
                    "number": shot.start + index * shot.stride,
                    "shot": len(shots) - 1,
                    "boxes": [None if np.isnan(box[0]) else box for box in boxes],
                    "image": image_url(shrink(frame, max_side)),
                }
            )
        if len(frames) > max_frames:  # the length is not known in advance, so thin out as it grows
            frames, step = frames[::2], 2 * step
        report("page", count + 1)
    if not frames:
        raise ValueError(f"There are no frames to write to {path}. Pass the tubes of at least one shot.")
    clip = {"shots": shots, "frames": frames, "fps": max(4, frame_rate(source) / step)}
    title = Path(source.name).name if title is None else title
    write_page("viewer.html", path, overwrite, title=title, clip=clip, width=width, height=height, step=step)
