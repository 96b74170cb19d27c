"""How much of each superpixel lies inside each object of the ground truth."""

import numpy as np

from skstp.io.cache import cached, digest_arrays
from skstp.io.label_images import LabelMask
from skstp.runtime.jit import kernel
from skstp.superpixels import Superpixels, resize_labels
from skstp.tubes import Tubes


@kernel
def _add_box(labels: np.ndarray, box: np.ndarray, inside: np.ndarray) -> None:
    """Add to ``inside`` (n_labels,) each label's area within a box whose sides may cut through pixels."""
    x0, y0, x1, y1 = box[0], box[1], box[2], box[3]
    for y in range(max(0, int(y0)), min(labels.shape[0], int(np.ceil(y1)))):
        height = min(y + 1, y1) - max(y, y0)
        for x in range(max(0, int(x0)), min(labels.shape[1], int(np.ceil(x1)))):
            inside[labels[y, x]] += height * (min(x + 1, x1) - max(x, x0))


def areas_inside(superpixels: Superpixels, truth: Tubes, memory: str | None = None) -> np.ndarray:
    """Return the area of each superpixel inside each object, in working pixels: (n_objects, n_superpixels).

    An object is its mask if it has one, else its box. Where it has no box, the area is 0. For masks that are read from
    image files, which is slow, the result is kept in the cache ``memory``.
    """

    def key() -> object:
        masks = [mask.fingerprint() for mask in truth.masks or () if isinstance(mask, LabelMask)]
        is_known = masks and len(masks) == len(truth)
        return ("inside", superpixels.fingerprint, digest_arrays(truth.boxes), masks) if is_known else None

    return cached(memory, key, lambda: {"inside": _areas_inside(superpixels, truth)})["inside"]


def _areas_inside(superpixels: Superpixels, truth: Tubes) -> np.ndarray:
    height, width = superpixels.maps.shape[1:]
    boxes = superpixels.to_working(truth.boxes)
    inside = np.zeros((len(truth), len(superpixels)))
    for index, frame in np.argwhere(truth.present).tolist():
        labels = superpixels.maps[frame]
        areas = inside[index, superpixels.offsets[frame] : superpixels.offsets[frame + 1]]
        if truth.masks is None:
            _add_box(labels, boxes[index, frame], areas)
        else:
            mask = resize_labels(truth.frame_mask(index, frame), (height, width))
            areas += np.bincount(labels[mask], minlength=len(areas))
    return inside
