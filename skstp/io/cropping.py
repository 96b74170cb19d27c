"""Move tubes between the pixels of a cropped video and those of its whole frame."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skstp.io.video import Video
from skstp.masks import TubeMask
from skstp.masks.cropped import CroppedMask, PlacedMask, shape_of
from skstp.masks.piecewise import PiecewiseMask
from skstp.tubes import Tubes, clip_boxes


def _wrapped(tubes: Tubes, wrap: Callable[[TubeMask], TubeMask], shape: tuple[int, int]) -> tuple[TubeMask, ...] | None:
    """Wrap each mask, or each of its pieces, which can then still be stored with the superpixels that they share."""
    return tubes.masks and tuple(
        PiecewiseMask([piece._replace(mask=wrap(piece.mask)) for piece in mask.pieces], shape)
        if isinstance(mask, PiecewiseMask)
        else wrap(mask)
        for mask in tubes.masks
    )


def to_whole_frame(tubes: Tubes) -> Tubes:
    """Return tubes whose ``video`` has a crop in pixels of the whole frame, with a handle on that. Others stay."""
    if tubes.video is None or (crop := tubes.video.crop) is None:
        return tubes
    shape = (video := tubes.video.uncropped).frame_shape
    masks = _wrapped(tubes, lambda mask: PlacedMask(mask, crop, shape), shape)
    return replace(tubes, boxes=tubes.boxes + np.array(crop[:2] * 2), masks=masks, frame_shape=shape, video=video)


def to_crop(tubes: Tubes, video: Video) -> Tubes:
    """Return tubes in pixels of the crop of ``video``. Boxes are cut to it, and those outside it are left out."""
    tubes = to_whole_frame(tubes)
    if (crop := video.crop) is None:
        return tubes
    shape = shape_of(crop)
    boxes = clip_boxes(tubes.boxes - np.array(crop[:2] * 2), shape)
    masks = _wrapped(tubes, lambda mask: CroppedMask(mask, crop), shape)
    handle = tubes.video and replace(tubes.video, crop=crop)
    return replace(tubes, boxes=boxes, masks=masks, frame_shape=shape, video=handle)
