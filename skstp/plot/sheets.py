"""Contact sheets: a few frames side by side, as one RGB image."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.io.video import shrink
from skstp.plot.colours import WHITE
from skstp.plot.drawing import draw_regions, draw_tag, draw_tubes
from skstp.plot.footage import choose_frames, hierarchy_frames, shot_frames
from skstp.tubes import Tubes

TILE_SIDE = 480
_GAP = 4


def _tile(tiles: Sequence[np.ndarray], numbers: Sequence[int], columns: int) -> np.ndarray:
    if columns < 1:
        raise ValueError(f"columns must be at least 1; got {columns!r}.")
    columns = min(columns, len(tiles))
    height, width = tiles[0].shape[:2]
    rows = -(-len(tiles) // columns)
    sheet = np.full((rows * (height + _GAP) - _GAP, columns * (width + _GAP) - _GAP, 3), 255, np.uint8)
    for place, (tile, number) in enumerate(zip(tiles, numbers, strict=True)):
        draw_tag(tile, f"frame {number}", (0, height), WHITE)
        y, x = place // columns * (height + _GAP), place % columns * (width + _GAP)
        sheet[y : y + height, x : x + width] = tile
    return sheet


def tubes_sheet(
    tubes: Tubes,
    video: Any,
    frames: int | Sequence[int],
    columns: int,
    *,
    masks: bool = True,
    truth: Tubes | None = None,
) -> np.ndarray:
    """Draw all the tubes, and the truth, on the chosen frames."""
    if truth is not None and truth.n_frames != tubes.n_frames:
        raise ValueError(f"The tubes have {tubes.n_frames} frames but the truth has {truth.n_frames}.")
    chosen = choose_frames(frames, np.arange(tubes.n_frames))
    tiles = {
        index: draw_tubes(frame, tubes, index, masks=masks, truth=truth, max_side=TILE_SIDE)
        for _, index, frame in islice(shot_frames([tubes], video), max(chosen) + 1)
        if index in chosen
    }
    return _tile([tiles[index] for index in chosen], tubes.frames[chosen].tolist(), columns)


def regions_sheet(
    hierarchy: Hierarchy,
    labels: np.ndarray,
    colours: np.ndarray,
    frames: int | Sequence[int],
    columns: int,
    opacity: float,
) -> np.ndarray:
    """Draw a label for each superpixel, in a colour for each label, on the chosen frames."""
    chosen = choose_frames(frames, np.arange(hierarchy.n_frames))
    tiles = {}
    for index, frame in enumerate(islice(hierarchy_frames(hierarchy), max(chosen) + 1)):
        if index in chosen:
            small = None if frame is None else shrink(frame, TILE_SIDE)
            regions = hierarchy.superpixels.paint_frame(labels, index)
            tiles[index] = shrink(draw_regions(small, regions, colours, opacity), TILE_SIDE)
    return _tile([tiles[index] for index in chosen], chosen, columns)
