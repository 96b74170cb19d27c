"""Small files in the forms that datasets use."""

import av
import numpy as np
from PIL import Image

SHAPE = (16, 24)


def write_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def grey_frame(value=0):
    return np.full((*SHAPE, 3), value, np.uint8)


def square_at(x, value=255):
    """A mask whose box is x, 2, x + 4, 6."""
    mask = np.zeros(SHAPE, np.uint8)
    mask[2:6, x : x + 4] = value
    return mask


def write_avi(path, frames, numbers=None):
    """Write MPEG-4 in AVI. Gaps in ``numbers`` become empty frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=25)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        stream.codec_context.gop_size = 1
        stream.codec_context.thread_count = 1
        for number, pixels in zip(numbers or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
