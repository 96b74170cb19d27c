"""From whatever a user calls a video to a source of frames."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skstp.io.sources.arrays import ArraySource
from skstp.io.sources.base import Source
from skstp.io.sources.files import VIDEO_SUFFIXES, VideoFile
from skstp.io.sources.images import IMAGE_SUFFIXES, ImageSequence, ImageStack, visible_files

_IMAGE_SIGNATURES = (b"GIF8", b"\x89PNG", b"II*\0", b"MM\0*")


def _existing(source: str | os.PathLike[str]) -> Path:
    """Return the absolute path of a plain file or a folder."""
    text = os.fspath(source)
    path = Path(os.path.expanduser(text)).absolute()  # noqa: PTH111, as Path.expanduser raises on "~clip.mp4"
    if text and os.path.exists(path):  # noqa: PTH110, as Path.exists raises on a long URL
        if not (path.is_file() or path.is_dir()):
            raise ValueError(f"{text} is a device or a pipe, and streams are not read. Record it to a file first.")
        return path
    if re.match(r"\w{2,}:/", text):
        raise FileNotFoundError(f"{text} is a URL, and only local files are read. Download it first.")
    raise FileNotFoundError(f"There is no file or folder {text!r}. Check the path, which is taken from {Path.cwd()}.")


def _frames_in(folder: Path) -> tuple[Path, ...]:
    paths = visible_files(folder, IMAGE_SUFFIXES)
    if not paths:
        raise ValueError(f"The folder {folder} holds no frames. Give a folder of images, or a single video file.")
    stem, count = Counter(path.stem for path in paths).most_common(1)[0]
    if count > 1:
        twins = " and ".join(path.name for path in paths if path.stem == stem)
        raise ValueError(f"{folder} holds both {twins}. Keep only the frames there, or pass the list of their paths.")
    return tuple(paths)


def _from_path(path: Path) -> Source:
    if path.is_dir():
        return ImageSequence(_frames_in(path))
    with path.open("rb") as file:
        is_image = file.read(4) in _IMAGE_SIGNATURES or path.suffix.lower() in IMAGE_SUFFIXES
    return ImageStack(path) if is_image else VideoFile(path)


def _from_list(entries: Sequence[Any], name: str) -> Source:
    if not entries:
        raise ValueError(f"{name} is empty. Give at least one frame.")
    if all(isinstance(entry, str | os.PathLike) for entry in entries):
        paths = tuple(map(_existing, entries))
        if any(path.suffix.lower() in VIDEO_SUFFIXES - IMAGE_SUFFIXES or path.is_dir() for path in paths):
            raise TypeError(f"Expected one video, and got a list of videos ({entries[0]}, ...). Pass them one by one.")
        return ImageSequence(paths)
    if len(shapes := {np.shape(entry) for entry in entries}) > 1:
        raise ValueError(f"The frames in {name} differ in shape: {sorted(shapes)}. Resize them to one.")
    return ArraySource(np.asarray(entries), name)


def locate(video: Any, label: str) -> tuple[Source, str]:
    """Return the source of a video, and its name: its path if it has one, or else ``label``."""
    if isinstance(video, str | os.PathLike):
        return _from_path(_existing(video)), os.fspath(video)
    if isinstance(video, list | tuple):
        source = _from_list(video, label)
        return source, str(source.paths[0].parent) if isinstance(source, ImageSequence) else label
    if hasattr(video, "__array__"):
        return ArraySource(np.asarray(video), label), label
    raise TypeError(
        f"{label} is of type {type(video).__name__}, but a video is the path of a file or of a folder of frames, "
        "a list of image paths, or an array."
    )


def list_videos(path: str | os.PathLike[str]) -> list[Path]:
    """Return the videos that a path stands for.

    A file, or a folder that holds frames and no video file, is one video. Of any other folder, the videos are its
    video files and animated GIFs, followed by those of its sub-folders that hold frames.
    """
    folder = _existing(path)
    if not folder.is_dir():
        return [folder]
    files = visible_files(folder, VIDEO_SUFFIXES)
    if not files and visible_files(folder, IMAGE_SUFFIXES):
        return [folder]
    children = sorted(child for child in folder.iterdir() if child.is_dir() and not child.name.startswith("."))
    return files + [child for child in children if visible_files(child, IMAGE_SUFFIXES)]
