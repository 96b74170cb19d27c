import cv2
import numpy as np
import pytest

from skstp.io import read_hierarchy

SIDE, N_FRAMES = 64, 4


def texture(seed, shape):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random((*shape, 3)), (0, 0), 1.5)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


@pytest.fixture(scope="session")
def clip():
    """A patch that moves within the top left quarter of a still background."""
    frames = np.stack([texture(0, (SIDE, SIDE))] * N_FRAMES)
    for index, frame in enumerate(frames):
        frame[6:22, 4 + 2 * index : 20 + 2 * index] = texture(1, (16, 16))
    frames.flags.writeable = False
    return frames


@pytest.fixture(scope="session")
def grids():
    """Nested columns through time: 64, 16 and 4."""
    _, y, x = np.indices((N_FRAMES, SIDE, SIDE))
    return [y // side * (SIDE // side) + x // side for side in (8, 16, 32)]


@pytest.fixture
def hierarchy(clip, grids):
    return read_hierarchy(grids, video=clip)
