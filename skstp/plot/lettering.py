"""Text as an image."""

from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_MARGIN = 2
_MAX_LETTERS = 200  # More would not fit across a frame.


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Return Matplotlib's font, which is found without the cost of importing Matplotlib."""
    spec = find_spec("matplotlib")
    assert spec is not None
    return ImageFont.truetype(Path(str(spec.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)


def lettering(text: str, size: int) -> np.ndarray:
    """Return text as one line, ``size`` pixels tall: how much of each pixel it covers, from 0 to 255."""
    line = " ".join(text.split())[:_MAX_LETTERS]
    ink = Image.new("L", (round(_font(size).getlength(line)) + 2 * _MARGIN, size + 3))
    ImageDraw.Draw(ink).text((_MARGIN, ink.height - size // 4), line, 255, _font(size), anchor="ls")
    return np.asarray(ink)
