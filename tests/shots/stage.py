"""Small videos in which sprites go along given paths."""

import cv2
import numpy as np

from skstp import Tubes

HEIGHT, WIDTH, SIDE = 72, 128, 22
COLOURS = [(220, 40, 40), (40, 60, 220), (240, 220, 40)]


def texture(shape, colour, seed):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 60, shape), (0, 0), 1.2)
    return (noise[..., None] + colour).clip(0, 255).astype(np.uint8)


def path(*corners, n_frames):
    """Return the top left corner in each frame, on straight lines through ``corners`` at even times."""
    times = np.linspace(0, n_frames - 1, len(corners))
    return np.transpose([np.interp(np.arange(n_frames), times, axis) for axis in np.transpose(corners)]).round()


def play(*paths, ground=(90, 130, 90), pillar=None):
    """Return the frames and the true tubes of discs, the last in front. A grey ``pillar`` x0, x1 hides them all."""
    background, frames, labels = texture((HEIGHT, WIDTH), ground, sum(ground)), [], []
    sprites = [texture((SIDE, SIDE), colour, 1) for colour in COLOURS]
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    for corners in np.stack(paths, axis=1).astype(int):
        frame, label = background.copy(), np.zeros((HEIGHT, WIDTH), int)
        for index, (left, top) in enumerate(corners):
            disc = np.hypot(x - left - SIDE / 2 + 0.5, y - top - SIDE / 2 + 0.5) < SIDE / 2
            frame[disc], label[disc] = sprites[index][y[disc] - top, x[disc] - left], index + 1
        if pillar:
            frame[:, slice(*pillar)], label[:, slice(*pillar)] = texture((HEIGHT, np.ptp(pillar)), (170,) * 3, 2), 0
        frames.append(frame)
        labels.append(label)
    return np.array(frames), Tubes.from_masks([np.array(labels) == index + 1 for index in range(len(paths))])


def only(truth, *frames):
    """Return the boxes of the truth in some frames, and NaN in the others."""
    return np.where(np.isin(np.arange(truth.n_frames), frames)[:, None], truth.boxes, np.nan)
