"""From a tube's superpixels to its boxes."""

import numpy as np

from skstp.prim.regions import NO_BOX, grow_box
from skstp.proposals.scene import Scene
from skstp.runtime.jit import kernel, piece
from skstp.runtime.structures import list_bits


@piece
def _bridge(boxes: np.ndarray, last: int, frame: int) -> None:
    """Give the frames between two sightings boxes in a line between theirs."""
    for between in range(last + 1, frame):
        for side in range(4):
            boxes[between, side] = boxes[last, side] + (boxes[frame, side] - boxes[last, side]) * (between - last) / (
                frame - last
            )


@kernel
def _outline(scene: Scene, members: np.ndarray, boxes: np.ndarray, areas: np.ndarray) -> None:
    found, box = np.empty(len(scene.area) + 1, np.uint32), np.empty((1, 4), np.int32)
    for tube in range(len(members)):
        last = -1
        for frame in range(boxes.shape[1]):
            count = list_bits(members[tube], scene.offsets[frame], scene.offsets[frame + 1], found)
            if not count:
                continue
            box[0, 0], box[0, 1], box[0, 2], box[0, 3] = NO_BOX, NO_BOX, 0, 0
            for n in found[:count]:
                grow_box(box, np.uint32(0), scene.boxes, n)
                areas[tube, frame] += scene.area[n]
            for side in range(4):
                boxes[tube, frame, side] = box[0, side]
            if last >= 0:
                _bridge(boxes[tube], last, frame)
            last = frame


def outline(scene: Scene, members: np.ndarray, full_duration: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes (n, n_frames, 4) and areas (n, n_frames) of tubes given as packed bits.

    A box is tight around the tube's superpixels. It is interpolated where the tube is hidden. Beyond the tube's ends
    it is NaN, or with ``full_duration`` stays where it was last seen.
    """
    shape = len(members), len(scene.offsets) - 1
    boxes, areas = np.full((*shape, 4), np.nan, np.float32), np.zeros(shape, np.float32)
    _outline(scene, members, boxes, areas)
    if full_duration:
        first, last = (areas > 0).argmax(axis=1), shape[1] - 1 - (areas[:, ::-1] > 0).argmax(axis=1)
        boxes = np.take_along_axis(boxes, np.arange(shape[1]).clip(first[:, None], last[:, None])[..., None], axis=1)
    return boxes, areas
