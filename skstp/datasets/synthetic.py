"""Clips with exact ground truth, made from the photos that come with scikit-image."""

from collections.abc import Sequence
from functools import cache
from numbers import Integral
from typing import Any

import cv2
import numpy as np
import skimage.data
from sklearn.utils import Bunch, check_random_state

from skstp.datasets.collection import Clip, make_bunch
from skstp.tubes import Tubes

# By class: the photo, and the centre (x, y) and the radii of the oval that is cut from it.
OBJECTS = {
    "cat": ("chelsea", (240, 160), (165, 132)),
    "cup": ("coffee", (288, 118), (120, 100)),
    "suit": ("astronaut", (170, 380), (90, 110)),
}
# A photo, and for a grey one the colours of its shadows and of its highlights.
BACKGROUNDS = (
    ("rocket", None),
    ("grass", ((30, 70, 35), (120, 175, 90))),
    ("brick", ((35, 60, 95), (170, 205, 230))),
    ("gravel", ((35, 65, 75), (130, 170, 170))),
)


@cache
def _photo(name: str) -> np.ndarray:
    return getattr(skimage.data, name)()


def _scaled(image: np.ndarray, factor: float) -> np.ndarray:
    size = [max(2, round(side * factor)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC)


def _place(image: np.ndarray, centre: np.ndarray, angle: float, zoom: float, shape: tuple[int, int]) -> np.ndarray:
    """Draw ``image``, turned and zoomed, with its middle at ``centre`` (x, y) of an empty frame."""
    middle = (np.array(image.shape[1::-1]) - 1) / 2
    matrix = cv2.getRotationMatrix2D(middle.tolist(), angle, zoom)
    matrix[:, 2] += centre - middle
    return cv2.warpAffine(image, matrix, shape[::-1])


def _sway(rng: np.random.Generator, n_frames: int, period: float) -> np.ndarray:
    """Return two smooth signals within -1 and 1, of shape (n_frames, 2), that are never at rest together."""
    phase = rng.uniform(0, 2 * np.pi) + rng.choice([-2, 2]) * np.pi * np.arange(n_frames) / period
    return np.column_stack([np.cos(phase), np.sin(phase)])


def _film_background(rng: np.random.Generator, n_frames: int, shape: tuple[int, int], still: bool) -> np.ndarray:
    name, colours = BACKGROUNDS[rng.integers(len(BACKGROUNDS))]
    photo = _photo(name)
    if colours is not None:
        photo = np.linspace(*colours, 256).astype(np.uint8)[photo]
    size = np.array(shape[::-1])
    scene = _scaled(photo, ((1.4 * size + 4) / photo.shape[1::-1]).max())
    pan = size / 2 + 0.12 * size * _sway(rng, n_frames, period=120)
    zoom = 1 + 0.04 * _sway(rng, n_frames, period=150)[:, 0]
    return np.stack([_place(scene, pan[frame], 0, zoom[frame], shape) for frame in np.arange(n_frames) * (not still)])


def _cut_out(kind: str, longer_side: float) -> np.ndarray:
    """Return an object as an RGBA image."""
    name, (x, y), (across, down) = OBJECTS[kind]
    colours = _photo(name)[y - down : y + down + 1, x - across : x + across + 1]
    rows, columns = np.ogrid[-down : down + 1, -across : across + 1]
    alpha = 255 * ((columns / across) ** 2 + (rows / down) ** 2 <= 1).astype(np.uint8)
    return _scaled(np.dstack([colours, alpha]), longer_side / max(alpha.shape))


def _make_clip(
    rng: np.random.Generator, n_frames: int, shape: tuple[int, int], kinds: Sequence[str], crossing: bool
) -> Clip:
    video = _film_background(rng, n_frames, shape, still=crossing)
    masks = np.zeros((len(kinds), n_frames, *shape), bool)
    lane = np.array([shape[1] / len(kinds), shape[0]])  # each object circles in its own strip of the frame
    for index, kind in enumerate(kinds):
        side = rng.uniform(0.8, 1) * min(0.45 * min(shape), 0.7 * lane[0])
        side = min(side, 0.3 * min(shape)) if crossing else side
        sprite = _cut_out(kind, side)
        path = lane * (index + 0.5, 0.5) + 0.38 * (lane - side) * _sway(rng, n_frames, period=rng.uniform(40, 60))
        if crossing:  # each has a row of its own, which overlaps the next, and they go left and right in turn
            ends = np.array([rng.uniform(0.08, 0.3), rng.uniform(0.7, 0.92)])[:: (-1) ** index]
            rows = 0.2 + 0.6 * (index + rng.uniform(0.3, 0.7, 2)) / len(kinds)
            path = np.linspace((ends[0], rows[0]), (ends[1], rows[1]), n_frames) * shape[::-1]
        turn, growth = _sway(rng, n_frames, period=70).T
        for frame in range(n_frames):
            layer = _place(sprite, path[frame], 15 * turn[frame], 1 + 0.1 * growth[frame], shape)
            cover = layer[..., 3] > 127
            video[frame][cover] = layer[cover, :3]
            masks[:index, frame] &= ~cover
            masks[index, frame] = cover
    return Clip(video, Tubes.from_masks(masks, names=kinds), kinds[0])


def _per_video(name: str, value: Any, shape: tuple[int, ...], least: int) -> list[Any]:
    values = np.asarray(value)
    if values.dtype.kind not in "iu" or values.shape not in (shape, shape[1:]) or (values < least).any():
        kind = "an integer" if len(shape) == 1 else "a height and a width"
        raise ValueError(f"{name} must be {kind} of at least {least}, or one such for each video; got {value!r}.")
    return np.broadcast_to(values, shape).tolist()


def make_moving_objects(
    n_videos: int = 4,
    *,
    n_frames: int | Sequence[int] = 12,
    frame_shape: Sequence[int] | Sequence[Sequence[int]] = (96, 128),
    n_objects: int | Sequence[int] = 1,
    crossing: bool = False,
    random_state: Any = None,
) -> Bunch:
    """Generate clips of objects that are cut from photos, and that move and turn under a moving camera.

    Parameters
    ----------
    n_videos : int, default 4
    n_frames : int or list of int, default 12
        For all videos, or for each, as the next two are.
    frame_shape : (int, int) or list of those, default (96, 128)
        The height and the width, each at least 16.
    n_objects : int or list of int, default 1
        More objects are smaller, as each has its own strip of the frame. Try 1 to 5.
    crossing : bool, default False
        Whether the camera is still, and the objects cross its view and pass before one another, as in a street.
    random_state : int or RandomState, optional
        The seed. By default, each call gives other clips.

    Returns
    -------
    Bunch
        As from `load_segtrack`. The videos are uint8 arrays (n_frames, height, width, 3), the tubes have masks, and
        a video's class is that of its first object. `save_davis` turns the arrays into files.

    Examples
    --------
    >>> data = make_moving_objects(2, n_frames=[5, 8], n_objects=2, random_state=0)
    >>> data.videos[1].shape, data.tubes[1]
    ((8, 96, 128, 3), Tubes(2 tubes, 8 frames))
    """
    if not (isinstance(n_videos, Integral) and n_videos >= 1):
        raise ValueError(f"n_videos must be an integer of at least 1; got {n_videos!r}.")
    lengths = _per_video("n_frames", n_frames, (n_videos,), least=1)
    shapes = _per_video("frame_shape", frame_shape, (n_videos, 2), least=16)
    counts = _per_video("n_objects", n_objects, (n_videos,), least=1)
    seeds = check_random_state(random_state).randint(2**31, size=n_videos, dtype=np.int64)
    clips = {}
    for index, (height, width) in enumerate(shapes):
        kinds = [list(OBJECTS)[(index + offset) % len(OBJECTS)] for offset in range(counts[index])]
        clips[f"clip{index:03}"] = _make_clip(
            np.random.default_rng(seeds[index]), lengths[index], (height, width), kinds, crossing
        )
    return make_bunch(clips)
