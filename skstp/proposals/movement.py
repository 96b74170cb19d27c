"""Tell the superpixels of what moves from those of the scenery, which noise and the camera also change."""

import numpy as np

from skstp.pixels.statistics import Statistics

_FLOW_ERROR = 0.4  # pixels a frame
_NOISE_MARGIN = 5  # as a multiple of the usual change, for a superpixel of one pixel
_RESAMPLING_ERROR, _FULL_SPEED = 4, 2  # grey levels that aligning two frames leaves, from that many pixels a frame


def _usual(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return for each superpixel the median of its frame."""
    medians = [np.partition(part, len(part) // 2)[len(part) // 2] for part in np.split(values, offsets[1:-1])]
    return np.repeat(medians, np.diff(offsets))


def is_changing(statistics: Statistics, offsets: np.ndarray) -> np.ndarray:
    """Return which superpixels change more than most of their frame. Texture changes with any misalignment."""
    change = statistics.change / (0.15 + statistics.texture)
    return change > 1.2 + 1.6 * _usual(change, offsets)


def is_moving(statistics: Statistics, offsets: np.ndarray) -> np.ndarray:
    """Return which superpixels have a flow and a change that neither noise nor the camera's motion explains."""
    own, camera = (np.sqrt(np.vecdot(v, v)) for v in (statistics.own_flow, statistics.flow - statistics.own_flow))
    noise = _usual(statistics.change, offsets) * (1 + _NOISE_MARGIN / np.sqrt(statistics.area))
    resampling = _RESAMPLING_ERROR * np.minimum(camera / _FULL_SPEED, 1)
    return (own >= np.minimum(camera / np.sqrt(2), _FLOW_ERROR)) & (statistics.change > np.maximum(noise, resampling))
