"""Tell when an object that is given on the rim of the frame will have left it.

Such a box holds little of its object, so a tracker that starts from it tends to stay on the background.
"""

import numpy as np

_RIM = 2  # A side within this many working pixels of the rim is on it.
_SAFETY_FACTOR = 1.5  # An object gets this many times the frames that it needs to leave at its speed.
_MAX_FRAMES = 40  # An object that needs longer to leave may as well be staying.
# A box that reaches further into the frame than this share holds enough to track, as of a person cut off at the waist.
_MAX_DEPTH = 0.2


def on_rim(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return which sides of boxes (..., 4) are on or beyond the rim of a frame of this width and height."""
    return np.concatenate([boxes[..., :2] < _RIM, boxes[..., 2:] > np.subtract(size, _RIM)], axis=-1)


def is_near_rim(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return which boxes (n, 4) would be on the rim if they were twice as large. The others have turned back."""
    radii = (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.count_nonzero(on_rim(boxes + np.hstack([-radii, radii]), size), axis=1) > 0


def frames_to_leave(box: np.ndarray, velocity: np.ndarray, size: tuple[int, int]) -> float:
    """Return in how many frames a box on the rim is surely out, given the ``velocity`` of each side; or infinity."""
    outward = np.roll(velocity, 2) * (-1, -1, 1, 1)  # of the side across from each
    depth = np.tile(box[2:] - box[:2], 2)
    speeds = np.where(on_rim(box, size) & (depth < _MAX_DEPTH * np.tile(size, 2)), outward, 0).clip(1e-6)
    frames = float((_SAFETY_FACTOR * depth / speeds).min())
    return frames if frames <= _MAX_FRAMES else np.inf
