"""From a tube's superpixels to its boxes, and to `Tubes`."""

from typing import Any

import numpy as np

from skstp.hierarchy import Hierarchy
from skstp.masks import SuperpixelMask
from skstp.prim.regions import NO_BOX, grow_box
from skstp.proposals.scene import Scene
from skstp.runtime.jit import kernel, piece
from skstp.runtime.structures import list_bits
from skstp.tubes import Tubes


@piece
def _bridge(boxes: np.ndarray, last: int, frame: int) -> None:
    """Give the frames between two sightings boxes in a line between theirs."""
    for between in range(last + 1, frame):
        for side in range(4):
            boxes[between, side] = boxes[last, side] + (boxes[frame, side] - boxes[last, side]) * (between - last) / (
                frame - last
            )


@kernel
def _fill_boxes(scene: Scene, members: np.ndarray, boxes: np.ndarray, areas: np.ndarray) -> None:
    found, box = np.empty(len(scene.area) + 1, np.uint32), np.empty((1, 4), np.int32)
    for tube in range(len(members)):
        last = -1
        for frame in range(boxes.shape[1]):
            count = list_bits(members[tube], scene.offsets[frame], scene.offsets[frame + 1], found)
            if not count:
                continue
            box[0, 0], box[0, 1], box[0, 2], box[0, 3] = NO_BOX, NO_BOX, 0, 0
            for n in found[:count]:
                grow_box(box, np.int64(0), scene.boxes, n)
                areas[tube, frame] += scene.area[n]
            for side in range(4):
                boxes[tube, frame, side] = box[0, side]
            if last >= 0:
                _bridge(boxes[tube], last, frame)
            last = frame


def tube_boxes(scene: Scene, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes (n, n_frames, 4) and areas (n, n_frames) of tubes given as packed bits, in working pixels.

    A box is tight around the tube's superpixels. It is interpolated where the tube is hidden, and NaN beyond its ends.
    """
    shape = len(members), len(scene.offsets) - 1
    boxes, areas = np.full((*shape, 4), np.nan, np.float32), np.zeros(shape, np.float32)
    _fill_boxes(scene, members, boxes, areas)
    return boxes, areas


def superpixel_tubes(hierarchy: Hierarchy, members: np.ndarray, boxes: np.ndarray, **attributes: Any) -> Tubes:
    """Return as `Tubes` the unions of superpixels ``members``, packed bits, with their boxes in working pixels."""
    superpixels = hierarchy.superpixels
    masks = [SuperpixelMask(superpixels, bits) for bits in members]
    return video_tubes(hierarchy, superpixels.to_input(boxes), masks=masks, **attributes)


def video_tubes(hierarchy: Hierarchy, boxes: np.ndarray, **attributes: Any) -> Tubes:
    """Return `Tubes` that know the frames of a hierarchy's video."""
    if video := hierarchy.video:
        attributes |= {"start": video.start, "stride": video.stride, "video": video}
    return Tubes(boxes, frame_shape=hierarchy.superpixels.frame_shape, **attributes)


def hold_ends(boxes: np.ndarray) -> np.ndarray:
    """Return boxes (n, n_frames, 4) with each gap filled by the last box, or before the first one by that."""
    present = ~np.isnan(boxes[..., 0])
    latest = np.maximum.accumulate(np.where(present, np.arange(boxes.shape[1]), 0), axis=1)
    return np.take_along_axis(boxes, np.maximum(latest, present.argmax(axis=1)[:, None])[..., None], axis=1)
