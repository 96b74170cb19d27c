"""From tracks of detections to boxes and masks in every frame."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skstp.foreground.association import Track, centres_and_sizes
from skstp.foreground.detection import Detections
from skstp.masks import SuperpixelMask
from skstp.pixels.foreground import Foreground
from skstp.runtime.jit import kernel
from skstp.superpixels import Superpixels

_CENTRE_FRAMES, _SIZE_FRAMES = 3, 6  # over which they are smoothed


def smooth_boxes(detections: Detections, track: Track, n_frames: int) -> np.ndarray:
    """Return a track's boxes (n_frames, 4): interpolated in its gaps, smoothed, and NaN beyond its ends."""
    frames = detections.frames[track]
    span = np.arange(frames[0], frames[-1] + 1)
    shapes = np.array([np.interp(span, frames, values) for values in centres_and_sizes(detections.boxes[track]).T])
    line = np.linspace(shapes[:2, 0], shapes[:2, -1], len(span), axis=1)  # smoothing around it leaves the ends in place
    centres = line + gaussian_filter1d(shapes[:2] - line, _CENTRE_FRAMES, mode="nearest")
    weights = np.full(len(span), 0.01)
    weights[frames - frames[0]] = detections.scores[track] ** 3 + 0.01
    *sums, total = gaussian_filter1d(np.vstack([shapes[2:] * weights, weights]), _SIZE_FRAMES, mode="constant")
    boxes = np.full((n_frames, 4), np.nan, np.float32)
    boxes[span] = np.vstack([centres - sums / total / 2, centres + sums / total / 2]).T
    return boxes


@kernel
def _share_pixels(mask: np.ndarray, boxes: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Label each foreground pixel with 1 + the box whose middle is nearest, of those around it. Count each label."""
    distances, counts = np.full(mask.shape, np.float32(np.inf)), np.zeros(len(boxes) + 1, np.int64)
    counts[0] = mask.size
    for n in range(len(boxes)):
        x0, y0, x1, y1 = boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]
        for y in range(y0, y1):
            for x in range(x0, x1):
                distance = ((2 * x + 1 - x0 - x1) / (x1 - x0)) ** 2 + ((2 * y + 1 - y0 - y1) / (y1 - y0)) ** 2
                if mask[y, x] and distance < distances[y, x]:
                    counts[owners[y, x]] -= 1
                    counts[n + 1] += 1
                    distances[y, x], owners[y, x] = distance, n + 1
    return counts


def share_foreground(
    foreground: Foreground, detections: Detections, tracks: list[Track], frame_shape: tuple[int, int]
) -> tuple[list[SuperpixelMask], np.ndarray]:
    """Divide each frame's foreground among the detections that are in any track.

    Return each track's mask, which is the shares of its detections, and where it has any pixel: (n_tracks, n_frames).
    """
    maps = np.zeros((len(foreground.masks), *foreground.shape), np.uint16)
    used, boxes = np.unique(np.concatenate(tracks)), detections.boxes.astype(np.int32)
    owners = []  # the detection of each frame's labels, with -1 for the background
    by_frame = np.split(used, np.searchsorted(detections.frames[used], np.arange(1, len(maps))))
    for frame, (labels, rows) in enumerate(zip(maps, by_frame, strict=True)):
        has_pixels = _share_pixels(foreground.mask(frame), boxes[rows], labels) > 0
        if not has_pixels.all():
            labels[:] = (np.cumsum(has_pixels) - 1)[labels]
        owners.append(np.append(-1, rows)[has_pixels])
    segments, owner = Superpixels(maps, np.cumsum([0, *map(len, owners)]), frame_shape), np.concatenate(owners)
    members = np.array([np.isin(owner, track) for track in tracks])
    masks = [SuperpixelMask(segments, bits) for bits in np.packbits(members, axis=1, bitorder="little")]
    return masks, np.logical_or.reduceat(members, segments.offsets[:-1], axis=1)
