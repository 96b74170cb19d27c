"""The review page: a clip and its tubes, in which to keep, name and correct them."""

import os
import tempfile
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from skstp.io.atomic import atomic_path
from skstp.io.video import shrink
from skstp.plot.drawing import draw_tubes_on
from skstp.plot.encoding import ENCODINGS, LONGEST_SIDE, encoder, even_shape, naming_failures, stored_rate
from skstp.plot.footage import best_of_shots, frame_rate, shot_frames, video_of
from skstp.plot.html import import_map, write_page
from skstp.plot.movies import movie_writer
from skstp.plot.page_content import PageContent
from skstp.runtime.progress import report
from skstp.tubes import Tubes

_TOP, _MAX_FRAMES, _MAX_SIDE = 1000, 3000, 960
# No frame depends on a later one, and a keyframe is never far, so a browser finds any frame quickly and exactly.
# The page may be mailed, so it spends a little more time than the overlay does on being small.
_OPTIONS = {"crf": "28", "bf": "0", "g": "24", "coder": "cabac"}
_ENCODING = ENCODINGS[".mp4"]._replace(options=ENCODINGS[".mp4"].options | _OPTIONS)
_CHUNK_BYTES = 3 * 2**18  # a multiple of 3, so that the chunks' Base64 can be joined


def _in_base64(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield b64encode(chunk).decode()


@contextmanager
def _page_writer(
    tubes: Tubes | Iterable[Tubes],
    path: str | os.PathLike[str],
    video: Any,
    overwrite: bool,
    *,
    top: int | str | None = _TOP,
    title: str | None = None,
    max_frames: int = _MAX_FRAMES,
    max_side: int = _MAX_SIDE,
    n_jobs: int | None = None,
) -> Iterator[tuple[list[Tubes], Callable[[int, np.ndarray], None]]]:
    """Yield the frames of the shots, and a function to call with each frame and its index in its shot."""
    if max_frames < 1 or max_side < 1:
        raise ValueError(f"max_frames and max_side must be at least 1; got {max_frames!r} and {max_side!r}.")
    inputs, max_side, counter = [video], min(max_side, LONGEST_SIDE), count(1)
    with atomic_path(path, overwrite=overwrite, inputs=inputs) as partial, tempfile.TemporaryDirectory() as folder:
        if not (content := PageContent(tubes, video, top, max_frames, max_side)).shots:
            raise ValueError(f"There are no frames to write to {path}. Pass the tubes of at least one shot.")
        inputs.append(source := video_of(content.shots[0], video))
        movie, rate = Path(folder, "page.mp4"), stored_rate(frame_rate(source) / content.step)
        with naming_failures(path), encoder(movie, rate, _ENCODING, n_jobs) as append:

            def add(index: int, frame: np.ndarray) -> None:
                if index % content.step == 0:
                    small = shrink(frame, max_side)
                    if (shape := even_shape(small.shape)) != small.shape[:2]:
                        small = cv2.resize(small, shape[::-1])  # The page stretches it back.
                    append(small)
                report("page", next(counter))

            yield content.shots, add
        write_page(
            "review.html",
            partial,
            overwrite=False,
            title=Path(source.name).name if title is None else title,
            clip=content.describe() | {"fps": float(rate)},
            step=content.step,
            movie=_in_base64(movie),
            frames=(b64encode(frame).decode() for frame in chain.from_iterable(content.frames)),
            modules=import_map("review"),
        )


def write_tubes_page(
    tubes: Tubes | Iterable[Tubes],
    path: str | os.PathLike[str],
    video: Any = None,
    *,
    top: int | str | None = _TOP,
    title: str | None = None,
    max_frames: int = _MAX_FRAMES,
    max_side: int = _MAX_SIDE,
    overwrite: bool = False,
) -> None:
    """Write one HTML file, with the video inside it, in which to look at tubes and to keep, name and correct them.

    The page saves a review, which `skstp.review.apply_review` and ``skstp export`` apply to the same tubes.

    Parameters
    ----------
    tubes : Tubes or iterable of Tubes
        One clip's tubes, or the shots that `~skstp.propose_shots` yields.
    path : path
    video : path, array or Video, optional
        As in `plot_tubes`.
    top : int, "auto" or None, default 1000
        How many tubes of each shot the page holds. It opens on the one tube of each object.
    title : str, optional
        By default the name of the video, without its folder.
    max_frames : int, default 3000
        Of a longer video the page holds every second frame, or fourth, and so on, and at least one of each shot.
        The file grows with it. Try 300 to 10000.
    max_side : int, default 960
        The longer side of the picture, in pixels. More shows more detail when zoomed in. Try 480 to 1920.
    overwrite : bool, default False
        Whether to replace an existing file.
    """
    writer = _page_writer(tubes, path, video, overwrite, top=top, title=title, max_frames=max_frames, max_side=max_side)
    with writer as (shots, add):
        for _, index, frame in shot_frames(shots, video):
            add(index, frame)


def write_page_and_video(
    shots: Callable[[], Tubes | Iterable[Tubes]],
    page: str | os.PathLike[str],
    overlay: str | os.PathLike[str],
    video: Any = None,
    *,
    top: int | str | None = "auto",
    max_side: int = _MAX_SIDE,
    n_jobs: int | None = None,
    overwrite: bool = False,
) -> None:
    """Do the work of `write_tubes_page` and of `write_tubes_video`, decoding and shrinking each frame only once.

    Parameters
    ----------
    shots : callable
        Returns the tubes or their shots, such as ``lambda: read_shots(path)``. It is called twice, so that only one
        shot need be in memory.
    page, overlay : path
    video, max_side, overwrite
        As in `write_tubes_page`. The overlay has the size of the page's picture.
    top : int, "auto" or None, default "auto"
        How many tubes of each shot the overlay shows.
    n_jobs : int or None, default None
        With more than 1, or -1 on several cores, the two videos are encoded while the next frame is decoded.
    """
    with _page_writer(shots(), page, video, overwrite, max_side=max_side, n_jobs=n_jobs) as (spans, add):
        source = video_of(spans[0], video)
        with movie_writer(overlay, frame_rate(source), overwrite, source, n_jobs) as append:
            for shot, index, frame in shot_frames(best_of_shots(shots(), top), video):
                add(index, small := shrink(frame, max_side))
                append(draw_tubes_on(small, source.input_shape or frame.shape[:2], shot, index))
