"""A model of a still camera's background, and how far each pixel of a frame departs from it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from skstp.pixels.registration import warp
from skstp.runtime.jit import vector_kernel

FOREGROUND = 32
"""The strength above which a pixel is foreground. Each further 32 is a doubling of its difference."""
_SAMPLES = 32
_CLEAR = 13  # grey levels: a difference that is surely no noise
_SHADOW = 0.2  # a pixel that is darker by this share, and of the same hue, may be in a shadow
_BLOCK = 2048
_STRENGTH = (FOREGROUND * (1 + np.log2(np.arange(256).clip(1) / 8))).clip(0).astype(np.uint8)


class Background(NamedTuple):
    """What the reference frame shows where nothing moves."""

    image: np.ndarray  # uint8 RGB
    threshold: np.ndarray  # float32 (height, width): the difference at which foreground begins
    shadow: float


@vector_kernel
def _weighted_quantile(values: np.ndarray, weights: np.ndarray, quantile: float) -> np.ndarray:
    """Return the quantile of each column of uint8 ``values``, found bit by bit so that the loops vectorise."""
    result = np.zeros(values.shape[1], np.uint8)
    for start in range(0, len(result), _BLOCK):
        block = result[start : start + _BLOCK]
        goal, below = np.zeros(len(block), np.uint16), np.zeros(len(block), np.uint16)
        for sample in range(len(values)):
            weight = weights[sample, start:]
            for i in range(len(block)):
                goal[i] += weight[i]
        for i in range(len(block)):
            goal[i] = np.uint16(quantile * goal[i])
        for power in range(7, -1, -1):
            below[:], bit = 0, np.uint8(1 << power)
            for sample in range(len(values)):
                value, weight = values[sample, start:], weights[sample, start:]
                for i in range(len(block)):
                    below[i] += weight[i] * np.uint8(value[i] < np.uint8(block[i] | bit))
            for i in range(len(block)):
                block[i] |= bit * np.uint8(below[i] <= goal[i])
    return result


def weighted_quantile(images: np.ndarray, weights: np.ndarray, quantile: float) -> np.ndarray:
    """Return the quantile over at most 256 uint8 images, given uint8 weights of at least 1 that broadcast to them."""
    rows = [np.ascontiguousarray(each).reshape(len(images), -1) for each in np.broadcast_arrays(images, weights)]
    return _weighted_quantile(rows[0], rows[1].copy(), quantile).reshape(images.shape[1:])


@vector_kernel
def _differences(frame: np.ndarray, background: np.ndarray, gain: np.float32, shadow: np.float32) -> np.ndarray:
    """Return the difference of each pixel of two flat RGB images. A change of hue counts double, and a shadow less."""
    result = np.empty(len(frame) // 3, np.float32)
    third, offset = np.float32(1 / 3), np.float32(20)  # the offset keeps the hue of dark pixels from being noise
    for i in range(len(result)):
        r, g, b = background[3 * i] + offset, background[3 * i + 1] + offset, background[3 * i + 2] + offset
        dr = gain * frame[3 * i] + offset - r
        dg = gain * frame[3 * i + 1] + offset - g
        db = gain * frame[3 * i + 2] + offset - b
        light, usual = (dr + dg + db) * third, (r + g + b) * third
        ratio = light / usual
        dr, dg, db = dr - ratio * r, dg - ratio * g, db - ratio * b
        light = max(light, -light - min(np.float32(_SHADOW) * usual, shadow), np.float32(-0.35) * light)
        result[i] = np.sqrt(light * light + np.float32(4 / 3) * (dr * dr + dg * dg + db * db))
    return result


def difference(frame: np.ndarray, background: np.ndarray, shadow: float = 0) -> np.ndarray:
    """Return how far each pixel is from the background, in grey levels, once a change of exposure is undone.

    ``shadow`` is the most darkening that is put down to a shadow.
    """
    sums = [image[::8, ::8].sum(axis=2, dtype=np.float32) + 30 for image in (background, frame)]
    gain = np.float32(np.median(sums[0] / sums[1]))
    return _differences(frame.ravel(), background.ravel(), gain, np.float32(shadow)).reshape(frame.shape[:2])


def gradient(image: np.ndarray) -> np.ndarray:
    """Return the strength of an RGB image's edges, as uint8."""
    dx, dy = cv2.spatialGradient(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    return cv2.add(cv2.convertScaleAbs(dx, alpha=0.25), cv2.convertScaleAbs(dy, alpha=0.25))


def _remove_ghosts(samples: np.ndarray, change: np.ndarray, image: np.ndarray, threshold: float) -> np.ndarray:
    """Take out the objects that rest for most of the clip, where some samples show what is behind them.

    Such a place differs from the image without moving, and its outline is in the image and not in the sample.
    """
    edges, square = gradient(image), np.ones((3, 3), np.uint8)
    is_behind = np.zeros(samples.shape[:3], bool)
    for sample, motion, found in zip(samples, change, is_behind, strict=True):
        differs = cv2.morphologyEx((difference(sample, image) > threshold).view(np.uint8), cv2.MORPH_CLOSE, square)
        count, labels = cv2.connectedComponents(cv2.dilate(differs, square))
        rim = np.flatnonzero(cv2.morphologyEx(differs, cv2.MORPH_GRADIENT, square))
        owners = labels.ravel()[rim].astype(np.intp)
        length = np.bincount(owners, minlength=count)
        in_image, in_sample, moved = (
            np.bincount(owners, values.ravel()[rim], count) for values in (edges, gradient(sample), motion)
        )
        is_ghost = (length > 40) & (in_image > 1.5 * in_sample) & (moved < 4 * length)
        found[:] = is_ghost[np.asarray(labels, np.int32)]
    places = is_behind.sum(axis=0) >= 2
    if places.any():
        image[places] = weighted_quantile(samples[:, places], 1 + np.uint8(200) * is_behind[:, places, None], 0.5)
    return image


def _remove_specks(samples: np.ndarray, image: np.ndarray, threshold: float) -> np.ndarray:
    """Take out of a plain ground the small objects that rest for most of the clip, if some samples show it bare.

    Return where they were.
    """
    ground = cv2.medianBlur(image, 11)
    is_speck = cv2.absdiff(image, ground).max(axis=2) > threshold
    is_speck &= cv2.blur(is_speck.astype(np.float32), (21, 21)) < 0.1
    is_bare = abs(samples[:, is_speck].astype(int) - ground[is_speck]).max(axis=2) <= threshold
    is_speck[is_speck] = is_bare.mean(axis=0) > 0.08
    image[is_speck] = ground[is_speck]
    return is_speck


def estimate_background(
    frames: Sequence[np.ndarray], change_of: Callable[[int], np.ndarray], motions: Sequence[np.ndarray | None]
) -> Background:
    """Take a median over frames that trusts a pixel where nothing around it moves.

    ``change_of`` gives a frame's uint8 difference to the frames around it, and ``motions`` has its registration.
    """
    chosen = np.unique(np.linspace(0, len(frames) - 1, _SAMPLES).astype(int))
    samples = np.array([warp(frames[t], motions[t], inverse=True) for t in chosen])
    change = np.array([cv2.blur(warp(change_of(t), motions[t], inverse=True), (7, 7)) for t in chosen], np.uint8)
    trust = (1 + 200 / (1 + (np.arange(256) / 4) ** 2) ** 2).astype(np.uint8)[change]
    image = weighted_quantile(samples, trust[..., None], 0.5)
    # Objects that pause are trusted too, so a second median avoids the surroundings of what the first calls foreground.
    differences = np.array([difference(sample, image) for sample in samples])
    # Faint objects need a low threshold, and must not pass for shadows. Bold ones have halos, which need a high one.
    contrast = float(np.quantile(far, 0.9)) if (far := differences[differences > _CLEAR]).size else 0.0
    shadow, least = 0.3 * contrast, np.clip(0.08 * contrast, 4, 20)
    crowding = np.array(
        [cv2.blur((each > _CLEAR + shadow / 4) * np.uint8(255), (15, 15)) for each in differences], np.uint8
    )
    discounted = trust * (1 - 0.9 * (np.arange(256) / 100).clip(max=1)).astype(np.float32)[crowding]
    image = weighted_quantile(samples, np.ceil(discounted).astype(np.uint8)[..., None], 0.5)
    image = _remove_ghosts(samples, change, image, _CLEAR + shadow / 4)
    is_speck = _remove_specks(samples, image, least)
    differences = np.array([cv2.convertScaleAbs(difference(sample, image, shadow)) for sample in samples])
    noise = cv2.blur((weighted_quantile(differences, trust, 0.3) * ~is_speck).astype(np.float32), (3, 3))
    return Background(image, np.float32(least) + 2 * np.minimum(noise, 10), shadow)


def foreground_strength(frame: np.ndarray, background: Background) -> np.ndarray:
    """Return as uint8, on a log scale, how many thresholds each pixel is from the background: see `FOREGROUND`."""
    ratios = difference(frame, background.image, background.shadow) / background.threshold
    return cv2.LUT(cv2.convertScaleAbs(ratios, alpha=8), _STRENGTH)
