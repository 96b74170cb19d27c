"""Text as an image, with the fonts that the installed libraries bring."""

from functools import lru_cache
from importlib.resources import files

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

_MARGIN = 2


def _with_opencv(text: str, size: int) -> np.ndarray:
    font = cv2.FontFace("sans")
    ink = np.zeros((size + 3, cv2.getTextSize((0, 0), text, (0, 0), font, size)[2] + 2 * _MARGIN), np.uint8)
    cv2.putText(ink, text, (_MARGIN, len(ink) - size // 4), (255,), font, size)
    return ink


def _with_pillow(text: str, size: int) -> np.ndarray:
    font = ImageFont.truetype(str(files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf"), size)
    ink = Image.new("L", (round(font.getlength(text)) + 2 * _MARGIN, size + 3))
    ImageDraw.Draw(ink).text((_MARGIN, ink.height - size // 4), text, 255, font, anchor="ls")
    return np.asarray(ink)


@lru_cache(maxsize=256)
def lettering(text: str, size: int) -> np.ndarray:
    """Return one line of text, ``size`` pixels tall, as the share of each pixel that it covers, from 0 to 255."""
    # OpenCV 5's font has Chinese and Japanese too. OpenCV 4 can write only ASCII.
    return (_with_opencv if hasattr(cv2, "FontFace") else _with_pillow)(" ".join(text.split()), size)
