"""The overlay and the page of a results folder."""

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import skstp
from skstp.cli.options import Overlay

if TYPE_CHECKING:
    from skstp.io.video import Video
    from skstp.tubes import Tubes

PAGE = "index.html"
MAX_SIDE = 960


def picture_names(overlay: Overlay, page: bool) -> list[str]:
    return [*[f"overlay.{overlay}"] * (overlay != Overlay.NONE), *[PAGE] * page]


def write_pictures(
    shots: Callable[[], "Tubes | Iterable[Tubes]"],
    folder: Path,
    names: Collection[str],
    video: "Video",
    top: int | str | None,
    n_jobs: int,
) -> None:
    """Write those of the overlay and the page that are among ``names``. Together they take one pass over the video."""
    from skstp.runtime.threads import single_threaded

    overlay = next((folder / name for name in names if Path(name).stem == "overlay"), None)
    with single_threaded():
        if overlay and PAGE in names:
            skstp.plot.write_page_and_video(
                shots, folder / PAGE, overlay, video, top=top, max_side=MAX_SIDE, n_jobs=n_jobs
            )
        elif overlay:
            skstp.plot.write_tubes_video(shots(), overlay, video, top=top, max_side=MAX_SIDE)
        elif PAGE in names:
            skstp.plot.write_tubes_page(shots(), folder / PAGE, video, max_side=MAX_SIDE)
