"""The colours of tubes and of labels, the same in every kind of picture."""

import cv2
import numpy as np

Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
# Bright, so that they show on footage and carry black text. White is kept for the ground truth.
TUBE_COLOURS: tuple[Colour, ...] = (
    (255, 214, 0),
    (0, 210, 255),
    (255, 92, 190),
    (110, 240, 80),
    (255, 130, 40),
    (170, 140, 255),
    (0, 235, 185),
    (255, 95, 95),
    (110, 165, 255),
    (215, 190, 140),
)


def tube_colour(rank: int) -> Colour:
    return TUBE_COLOURS[rank % len(TUBE_COLOURS)]


def label_colours(labels: np.ndarray) -> np.ndarray:
    """Return a uint8 RGB colour for each of a list of labels. Close numbers get distant colours."""
    # Steps of an irrational size never repeat, and fill hue, saturation and value evenly.
    spread = (labels[None, :, None] * np.array([0.618034, 0.754878, 0.569840])) % 1
    hsv = spread * [180, 130, 110] + [0, 110, 145]
    return cv2.cvtColor(hsv.astype(np.uint8), cv2.COLOR_HSV2RGB)[0]
