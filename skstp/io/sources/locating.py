"""From whatever a user calls a video to a source of frames."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skstp.io.sources.arrays import ArraySource
from skstp.io.sources.base import VIDEO_SUFFIXES, Source
from skstp.io.sources.folders import frames_in, videos_below
from skstp.io.sources.images import IMAGE_SUFFIXES, TIFF_SIGNATURES, ImageSequence, ImageStack, signature

_IMAGE_SIGNATURES = (b"GIF8", b"\x89PNG", *TIFF_SIGNATURES)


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


def _from_path(path: Path) -> Source:
    if path.is_dir():
        return ImageSequence(frames_in(path))
    if signature(path) in _IMAGE_SIGNATURES or path.suffix.lower() in IMAGE_SUFFIXES:
        return ImageStack(path)
    from skstp.io.sources.files import VideoFile  # only now, as PyAV is slow to load and on macOS prints warnings

    return VideoFile(path)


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

    A file, or a folder that holds only frames, is one video. Of any other folder, the videos are its video files,
    animations and stacks, followed by the videos of each sub-folder, all in natural order. Hidden folders and the
    results that skstp wrote are left out. So are images that lie beside videos, such as covers, with a warning.

    Raises
    ------
    ValueError
        If a folder holds both numbered frames and other videos, and so could mean either.
    """
    folder = _existing(path)
    return videos_below(folder) if folder.is_dir() else [folder]
