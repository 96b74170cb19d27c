"""Tell a folder of frames from a folder of videos, and refuse one that could be either."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from natsort import natsorted, ns

from skstp.io.outputs import without_results
from skstp.io.sources.base import VIDEO_SUFFIXES
from skstp.io.sources.images import IMAGE_SUFFIXES, ImageStack, visible_files
from skstp.io.sources.ordering import in_order, numbers_in, series_of

_KEEP_ONLY_FRAMES = "Keep only the frames there, or pass the list of their paths."
_STACK_SUFFIXES = ".apng", ".avif", ".gif", ".png", ".tif", ".tiff", ".webp"
# Footage that is not read, or whose suffix may mean something else: that of cameras, microscopes and scanners.
_OTHER_FOOTAGE = frozenset({
    ".braw", ".cine", ".czi", ".dcm", ".dng", ".dpx", ".exr", ".heic", ".heif", ".insv", ".jxl", ".lif", ".lsm", ".mod",
    ".nd2", ".r3d", ".seq", ".ser", ".stk", ".tga",
})  # fmt: skip
_SYSTEM_FOLDERS = (".", "__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found")


def _some(paths: Sequence[Path], folder: Path) -> str:
    names = ", ".join(str(path.relative_to(folder)) for path in paths[:3])
    return f"{names} and {len(paths) - 3} more" if len(paths) > 3 else names


def _is_stack(path: Path) -> bool:
    try:
        return ImageStack(path).header().n_frames not in ((1,) if path.suffix.lower() == ".gif" else (1, None))
    except ValueError:  # several channels or series: reading it will say what to do
        return True
    except OSError:  # reading it will say why it cannot be opened
        return False


def _split_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """Return a folder's files that are videos, and those that are single images."""
    files = without_results(visible_files(folder, VIDEO_SUFFIXES | IMAGE_SUFFIXES))
    videos = {path for path in files if path.suffix.lower() not in IMAGE_SUFFIXES}
    for suffix in {path.suffix for path in files if path.suffix.lower() in _STACK_SUFFIXES}:
        # The first of a series stands for the rest, so that a folder of frames is listed without opening each.
        for series in series_of([path for path in files if path.suffix == suffix]).values():
            if _is_stack(series[0]):
                videos.update(filter(_is_stack, series))
    return [path for path in files if path in videos], [path for path in files if path not in videos]


def _possible_frames(images: list[Path], videos: list[Path]) -> list[Path]:
    """Return the longest numbered series of images that are not the videos' thumbnails or the same camera's photos."""
    names = {name.lower() for video in videos for name in (video.name, video.stem)}
    cameras = {
        (name, len(video.stem))
        for name, series in series_of([video for video in videos if video.is_file()]).items()
        for video in series
        if any(map(str.isalpha, name))
    }
    others = series_of([image for image in images if image.stem.lower() not in names])
    numbered = [series for name, series in others.items() if (name, len(series[0].stem)) not in cameras]
    return max((series for series in numbered if len(series) > 1), key=len, default=[])


def _walk(folder: Path, seen: set[Path], passed_over: list[Path]) -> Iterator[Path]:
    """Yield the videos in and below a folder. Links are followed, but no folder is entered twice."""
    videos, images = _split_files(folder)
    children = [path for path in folder.iterdir() if not path.name.lower().startswith(_SYSTEM_FOLDERS)]
    children = natsorted(
        sorted(without_results(filter(Path.is_dir, children))), key=lambda path: path.name, alg=ns.IGNORECASE
    )
    seen.update(child.resolve() for child in children if not child.is_symlink())  # the real folder keeps its name
    for child in children:
        if child.is_symlink() and (child.resolve() in seen or folder.resolve().is_relative_to(child.resolve())):
            continue
        seen.add(child.resolve())
        try:
            videos += list(_walk(child, seen, passed_over))
        except PermissionError:
            passed_over.append(child)
    if videos and (frames := _possible_frames(images, videos)):
        raise ValueError(
            f"{folder} could be one video, with the frames {_some(frames, folder)}, or a folder of videos, with "
            f"{_some(videos, folder)}. Name the video that you mean, or move the frames into a folder of their own."
        )
    passed_over += (images if videos else []) + visible_files(folder, _OTHER_FOOTAGE)
    yield from videos or [folder] * bool(images)


def videos_below(folder: Path) -> list[Path]:
    """Return the videos in and below a folder, and warn of the footage and locked folders that are left out."""
    passed_over: list[Path] = []
    videos = list(_walk(folder, {folder.resolve()}, passed_over))
    if passed_over:
        warnings.warn(
            f"The videos of {folder} leave out {_some(passed_over, folder)}. Images beside videos are not taken for "
            "frames, files of other formats need converting, and folders that may not be read are passed over.",
            stacklevel=3,
        )
    return videos


def _check_one_series(folder: Path, images: list[Path]) -> None:
    stem, count = Counter(path.stem for path in images).most_common(1)[0]
    if count > 1:
        twins = " and ".join(path.name for path in images if path.stem == stem)
        raise ValueError(f"{folder} holds both {twins}. {_KEEP_ONLY_FRAMES}")
    longest, *others = sorted(series_of(images).values(), key=len, reverse=True)
    if others and len({*map(numbers_in, longest)} & {*map(numbers_in, others[0])}) > 1:
        raise ValueError(
            f"{folder} holds two series of images, as in {longest[0].name} and {others[0][0].name}. {_KEEP_ONLY_FRAMES}"
        )
    if len(longest) > 1 and (strays := [path for path in images if not numbers_in(path)]):
        raise ValueError(f"{folder} holds {_some(strays, folder)} among numbered frames. {_KEEP_ONLY_FRAMES}")


def frames_in(folder: Path) -> tuple[Path, ...]:
    """Return the frames of a folder that is given as one video, in order."""
    videos, images = _split_files(folder)
    if not _possible_frames(images, []):  # a cover picture, say
        videos = list(_walk(folder, {folder.resolve()}, []))
        if videos and videos != [folder]:
            raise ValueError(
                f"{folder} is a folder of videos, with {_some(videos, folder)}, and one video is expected. Name one of "
                "them, or list them all with skstp.io.list_videos."
            )
    if not images:
        raise ValueError(f"The folder {folder} holds no frames. Give a folder of images, or a single video file.")
    if stacks := [path for path in videos if path.suffix.lower() in IMAGE_SUFFIXES and path != folder]:
        raise ValueError(
            f"{folder} holds the animation or stack {stacks[0].name} among its frames. {_KEEP_ONLY_FRAMES}"
        )
    _check_one_series(folder, images)
    return tuple(in_order(images))
