"""Find the image files of a video's frames and masks."""

from collections.abc import Sequence
from pathlib import Path

from skstp.datasets.collection import list_files


def images_named(folder: Path, stems: Sequence[str]) -> tuple[Path, ...]:
    """Return the image of each of ``stems``, whatever its suffix."""
    by_stem = {path.stem.lower(): path for path in list_files(folder)}
    if not stems:
        raise FileNotFoundError(f"There are no frames for {folder}.")
    if absent := [stem for stem in stems if stem.lower() not in by_stem]:
        raise FileNotFoundError(f"{folder} lacks {len(absent)} of {len(stems)} images, first {absent[0]!r}.")
    return tuple(by_stem[stem.lower()] for stem in stems)


def images_in_order(frame_folder: Path, mask_folder: Path) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """Return frames and masks whose names differ, so that only their order pairs them."""
    frames, masks = list_files(frame_folder), list_files(mask_folder)
    if not frames or len(frames) != len(masks):
        raise FileNotFoundError(f"{frame_folder} has {len(frames)} frames and {mask_folder} has {len(masks)} masks.")
    return tuple(frames), tuple(masks)
