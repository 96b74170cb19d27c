"""Draw on one RGB frame. Nothing here imports Matplotlib."""

from functools import cache, lru_cache

import cv2
import numpy as np

from skstp.io.video import shrink
from skstp.masks.patches import Patch, patch_of
from skstp.plot.colours import WHITE, Colour, tube_colour
from skstp.plot.lettering import lettering
from skstp.superpixels import nearest_indices, resize_labels, scale_boxes
from skstp.tubes import Tubes

_MASK_OPACITY = 0.35
_nearest_indices = lru_cache(8)(nearest_indices)


def _line_width(image: np.ndarray) -> int:
    return max(1, round(max(image.shape[:2]) / 320))


@lru_cache(256)
def _tag(text: str, size: int, colour: Colour) -> np.ndarray:
    return ((1 - lettering(text, size)[..., None] / 255) * colour).astype(np.uint8)


def draw_tag(image: np.ndarray, text: str, corner: tuple[int, int], colour: Colour) -> None:
    """Write on a coloured patch whose lower left is at ``corner``, or as near to it as the image allows."""
    tag = _tag(text, 10 + 2 * _line_width(image), colour)
    height, width = tag.shape[:2]
    x = max(0, min(corner[0], image.shape[1] - width))
    y = max(height, min(corner[1], image.shape[0]))
    patch = image[y - height : y, x : x + width]
    patch[:] = tag[: patch.shape[0], : patch.shape[1]]


def _draw_box(image: np.ndarray, box: np.ndarray, colour: Colour, text: str = "") -> None:
    height, width = image.shape[:2]
    x0, y0, x1, y1 = np.rint(box).clip(0, [width, height] * 2).astype(int).tolist()
    inside, line = image[y0:y1, x0:x1], _line_width(image)
    inside[:line] = inside[-line:] = inside[:, :line] = inside[:, -line:] = colour
    if text and inside.size:
        draw_tag(image, text, (x0, y0), colour)


@cache
def _tinting(colour: Colour) -> np.ndarray:
    """Return the affine map from a pixel to its tinted colour."""
    return np.c_[(1 - _MASK_OPACITY) * np.eye(3), _MASK_OPACITY * np.array(colour)]


def _tint(image: np.ndarray, plain: np.ndarray, patch: Patch, colour: Colour) -> None:
    """Tint from the ``plain`` frame, so that it still shows through where many masks overlap."""
    if (mask := patch.draw()).size:
        cv2.copyTo(cv2.transform(plain[patch.window], _tinting(colour)), mask.view(np.uint8), image[patch.window])


def _shrunk(patch: Patch, frame_shape: tuple[int, ...], shape: tuple[int, int]) -> Patch:
    """Return the patch in a smaller picture of the frame, so that a mask is never drawn at the frame's size."""
    rows, columns = map(_nearest_indices, frame_shape, shape, strict=True)
    top, bottom = np.searchsorted(rows, [patch.top, patch.top + len(patch.rows)]).tolist()
    left, right = np.searchsorted(columns, [patch.left, patch.left + len(patch.columns)]).tolist()
    rows, columns = patch.rows[rows[top:bottom] - patch.top], patch.columns[columns[left:right] - patch.left]
    return patch._replace(rows=rows, columns=columns, left=left, top=top)


def draw_tubes(
    frame: np.ndarray,
    tubes: Tubes,
    index: int,
    *,
    masks: bool = True,
    truth: Tubes | None = None,
    max_side: int | None = None,
) -> np.ndarray:
    """Return a copy of a frame with tubes drawn on it, each tagged with its id and any name.

    Parameters
    ----------
    frame : uint8 array of shape (height, width, 3)
    tubes : Tubes
        All are drawn, the first on top.
    index : int
        Which of the tubes' frames this is.
    masks : bool
        Whether to tint the masks too, if the tubes have any.
    truth : Tubes, optional
        Drawn as white boxes.
    max_side : int, optional
        Shrink the picture to this many pixels first.

    Examples
    --------
    >>> frame = np.zeros((120, 160, 3), np.uint8)
    >>> draw_tubes(frame, Tubes([[40, 30, 100, 90]]), 0, max_side=80).shape
    (60, 80, 3)
    """
    return draw_tubes_on(shrink(frame, max_side), frame.shape[:2], tubes, index, masks=masks, truth=truth)


def draw_tubes_on(
    plain: np.ndarray,
    frame_shape: tuple[int, ...],
    tubes: Tubes,
    index: int,
    *,
    masks: bool = True,
    truth: Tubes | None = None,
) -> np.ndarray:
    """Do as `draw_tubes` does, on a frame that was shrunk from ``frame_shape`` already."""
    image = plain.copy()
    shape = image.shape[0], image.shape[1]
    scale = scale_boxes(np.ones(4), frame_shape, shape)
    ids = tubes.ids.tolist()
    ranks = np.flatnonzero(~np.isnan(tubes.boxes[:, index, 0]))[::-1].tolist()
    if masks and tubes.masks is not None:
        for rank in ranks:
            patch = patch_of(tubes.masks[rank], range(tubes.n_frames)[index], tubes.boxes[rank, index].tolist())
            _tint(image, plain, _shrunk(patch, frame_shape, shape), tube_colour(ids[rank]))
    if truth is not None:
        for box in truth.boxes[~np.isnan(truth.boxes[:, index, 0]), index]:
            _draw_box(image, box * scale, WHITE)
    for rank in ranks:
        text = f"{ids[rank]} {tubes.names[rank] if tubes.names else ''}".rstrip()
        _draw_box(image, tubes.boxes[rank, index] * scale, tube_colour(ids[rank]), text)
    return image


def draw_regions(frame: np.ndarray | None, labels: np.ndarray, colours: np.ndarray, opacity: float) -> np.ndarray:
    """Return ``colours[labels]`` laid over a frame, at the frame's size, with dark lines between the regions."""
    if frame is None:
        image = colours[labels]
    else:
        labels = resize_labels(labels, (frame.shape[0], frame.shape[1]))
        image = cv2.addWeighted(colours[labels], opacity, frame, 1 - opacity, 0)
    border = np.zeros(labels.shape, bool)
    border[1:] = labels[1:] != labels[:-1]
    border[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    image[border] //= 2
    return image
