"""Which frame of a video an image's name stands for."""

import re
from collections import Counter
from collections.abc import Sequence

from natsort import index_natsorted

from skstp.io.formats.rows import Hints
from skstp.io.sources.images import ImageSequence
from skstp.io.video import Video

_NUMBERED = re.compile(r"(|.*\D)(\d+)", re.DOTALL)


def frame_stem(frame: int) -> str:
    """Return the name of a frame's image or labels, as CVAT gives it."""
    return f"frame_{frame:06d}"


def image_names(video: Video | None) -> list[str]:
    """Return the names of a video's files if it has one for each frame, and else none."""
    return [path.name for path in video.source.paths] if video and isinstance(video.source, ImageSequence) else []


def stem_of(name: str) -> str:
    """Return an image's name without its folders, as any system writes them, and without its suffix."""
    return re.sub(r"\.[A-Za-z]\w{1,3}$", "", name.replace("\\", "/").rpartition("/")[2])


def frames_in_folder(stems: Sequence[str], video: Video | None) -> list[int] | None:
    """Return the place of each name among the video's images, or None unless all are there."""
    places = {stem_of(name).lower(): frame for frame, name in enumerate(image_names(video))}
    return [places[stem.lower()] for stem in stems] if all(stem.lower() in places for stem in stems) else None


def has_own_images(stems: Sequence[str], video: Video | None) -> bool:
    """Return whether a video is made of just the images that these names label, as that of an export is."""
    return len(image_names(video)) == len(stems) and frames_in_folder(stems, video) is not None


def _series(stems: Sequence[str]) -> tuple[str, list[int]] | None:
    """Return what the names start with and the numbers that end them, if they differ in nothing else."""
    matches = [match for stem in stems if (match := _NUMBERED.fullmatch(stem.lower()))]
    if len(matches) < len(stems) or len({match[1] for match in matches}) != 1:
        return None
    return matches[0][1], [int(match[2]) for match in matches]


def _places_in_order(stems: Sequence[str]) -> list[int]:
    places = {index: place for place, index in enumerate(index_natsorted(stems))}
    return [places[index] for index in range(len(stems))]


def _frames_of_numbers(stems: Sequence[str], numbers: list[int], hints: Hints, is_listing: bool) -> list[int]:
    least = min(numbers)
    has_gaps, is_cvat = max(numbers) - least >= len(numbers), stems[0].lower() == frame_stem(numbers[0])
    if least == 0 and not has_gaps:
        return numbers
    if len(numbers) == hints.length and (not has_gaps or (is_listing and not is_cvat)):
        return _places_in_order(stems)
    if least == 0 or is_cvat:
        return numbers
    if is_listing and not has_gaps and hints.frames is None:
        return _places_in_order(stems)
    raise ValueError(
        f"names such as {stems[0]!r} could count frames from 0 or from 1. Pass first_frame=0 or first_frame=1. "
        "Ultralytics and FFmpeg count from 1."
    )


def _frames_of_own_names(stems: Sequence[str], hints: Hints, first_frame: int | None, is_listing: bool) -> list[int]:
    if not (series := _series(stems)):
        if is_listing and hints.length in (None, len(stems)):
            return _places_in_order(stems)
        raise ValueError(
            f"names such as {stems[0]!r} do not tell the frames. They must be those of one video: named as the images "
            "of video= are, or sharing one name that ends in the frame's number."
        )
    prefix, numbers = series
    if first_frame is not None:
        return [number - first_frame for number in numbers]
    of_video = _series([stem_of(name) for name in image_names(hints.video)])
    if of_video and of_video[0] == prefix and len(numbers) != hints.length and (absent := {*numbers} - {*of_video[1]}):
        raise ValueError(
            f"it labels {stems[numbers.index(min(absent))]!r}, which is not among the video's images. "
            "Check that they belong together, or pass first_frame= the labels' number for the first image."
        )
    return _frames_of_numbers(stems, numbers, hints, is_listing)


def frames_of_names(stems: Sequence[str], hints: Hints, first_frame: int | None, *, is_listing: bool) -> list[int]:
    """Return the frame of each name: by the images of the video, by the number that ends it, or by its order.

    Their order tells only if they name all frames. With no video to show that, it is believed of a format that
    ``is_listing`` its images, labelled or not.
    """
    frames = frames_in_folder(stems, hints.video) if first_frame is None else None
    frames = frames or _frames_of_own_names(stems, hints, first_frame, is_listing)
    for values in (stems, frames):
        if repeated := [value for value, times in Counter(values).items() if times > 1]:
            stem = stems[list(values).index(repeated[0])]
            raise ValueError(f"it has the frame {stem!r} twice. Keep the labels of each video apart.")
    return frames
