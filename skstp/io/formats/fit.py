"""Refuse to write tubes on the frames of a video that they cannot belong to."""

from collections.abc import Iterable, Iterator

from skstp.io.formats.rows import Hints
from skstp.io.video import Video
from skstp.tubes import Tubes, frame_shape_of


def check_numbering(tubes: Tubes, video: Video) -> None:
    """Refuse tubes that were never told their frames, if they could count from those chosen of the video."""
    if (tubes.start, tubes.stride, tubes.video) == (0, 1, None):
        frames = tubes.frames[tubes.observed]
        if (others := frames[(frames < video.start) | ((frames - video.start) % video.stride > 0)]).size:
            raise ValueError(
                f"The tubes have a frame {others[0]}, which is not among those chosen of {video!r}. If they are for "
                "the chosen frames, make them with Tubes(boxes, video=video). If not, pass the whole video."
            )


def fitting(shots: Iterable[Tubes], video: Video, name: str = "The set of tubes") -> Iterator[Tubes]:
    """Yield the shots, unless they are for other frames or another size than the whole video has."""
    hints, length = Hints(frame_shape=video.frame_shape), video.estimated_length or 0
    for shot in shots:
        if (own := shot.video) and (own.start > shot.start or own.stride > shot.stride):
            raise ValueError(
                f"The tubes have start={shot.start} and stride={shot.stride}, but their video is {own!r}. With "
                f"dataclasses.replace, give them start={own.start} and stride={own.stride}, or else video=None."
            )
        last = int(shot.frames[shot.observed].max(initial=0))
        try:
            hints.check_shape(stated := frame_shape_of(shot))
            if stated is None:
                hints.check_boxes(shot.boxes[shot.present])
        except ValueError as error:
            raise ValueError(f"{name} does not fit {video.name}: {error}") from None
        # To be sure of one of its last frames a file must be decoded, so that waits for a reason to doubt it.
        if last >= length and not video.source_has_frame(last):
            raise ValueError(f"{name} goes on to frame {last}, and {video.name} ends before. Give its own video.")
        yield shot
