"""Encode RGB frames as a video file."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np

from skstp.runtime.threads import count_threads

type Append = Callable[[np.ndarray], None]
LONGEST_SIDE = 8190  # H.264's highest level ends at about 8K
SHORTEST_SIDE = 16
# OpenCV converts with the matrix of BT.601. The primaries and the curve are those of sRGB frames.
_TAGS = {"colorspace": "smpte170m", "color_primaries": "bt709", "color_trc": "bt709", "color_range": "tv"}
_TO_CHROMA = np.array([[-37.797, -74.203, 112, 128 * 255], [112, -93.786, -18.214, 128 * 255], [0, 0, 0, 0]]) / 255


class Encoding(NamedTuple):
    codec: str
    pixel_format: str
    options: dict[str, str]


ENCODINGS = {
    # The quickest preset, with the filter that it leaves out against visible blocks.
    ".mp4": Encoding("libx264", "yuv420p", {"preset": "ultrafast", "deblock": "0:0", "crf": "23", **_TAGS}),
    ".webm": Encoding("libvpx-vp9", "yuv420p", {"deadline": "realtime", "cpu-used": "7", "crf": "24", **_TAGS}),
    ".avi": Encoding("mjpeg", "yuvj420p", {"qmin": "3", "qmax": "3"}),
}


def _to_yuv420(image: np.ndarray) -> np.ndarray:
    """Return the three planes of an RGB image, one below the other, in half the time that FFmpeg takes."""
    height, width = image.shape[:2]
    planes = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
    # That took the colour of one pixel in four, which would lose that of thin lines.
    chroma = cv2.transform(cv2.resize(image, (width // 2, height // 2), interpolation=cv2.INTER_AREA), _TO_CHROMA)
    for channel, plane in enumerate(planes[height:].reshape(2, height // 2, width // 2)):
        cv2.extractChannel(chroma, channel, plane)
    return planes


def even_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """Return the least height and width, from these up, that 4:2:0 colour and the encoders allow."""
    height, width = (max(side + side % 2, SHORTEST_SIDE) for side in shape[:2])
    return height, width


def stored_rate(fps: float) -> Fraction:
    """Return the nearest frame rate that every container can state."""
    return Fraction(max(float(fps), 0.01)).limit_denominator(1001)


@contextmanager
def _in_background(append: Append) -> Iterator[Append]:
    """Yield a function that hands a frame to another thread, as soon as that has finished the one before."""
    with ThreadPoolExecutor(1) as worker:
        pending = worker.submit(lambda: None)

        def hand_over(image: np.ndarray) -> None:
            nonlocal pending
            pending.result()
            pending = worker.submit(append, image)

        yield hand_over
        pending.result()


@contextmanager
def encoder(path: Path, rate: Fraction, encoding: Encoding, n_jobs: int | None) -> Iterator[Append]:
    """Yield a function that appends a frame of an `even_shape` to a new video.

    It encodes on one thread, with no dates or random ids, so that the same frames give the same bytes. With
    several jobs that is not the caller's thread, so the caller must not change a frame afterwards.
    """
    import av

    reformatter, numbers = av.video.reformatter.VideoReformatter(), count()
    index_first = {"movflags": "+faststart"} if path.suffix.lower() == ".mp4" else {}  # plays while it downloads
    with av.open(str(path.absolute()), "w", container_options={"fflags": "+bitexact", **index_first}) as container:
        stream = cast("av.VideoStream", container.add_stream(encoding.codec, rate, options=encoding.options))
        codec = stream.codec_context
        codec.pix_fmt, codec.thread_count, codec.bit_rate = encoding.pixel_format, 1, 0

        def append(image: np.ndarray) -> None:
            frame = av.VideoFrame.from_numpy_buffer(_to_yuv420(image), "yuv420p")
            frame = reformatter.reformat(frame, format=encoding.pixel_format, threads=1)
            frame.pts = next(numbers)
            if frame.pts == 0:
                codec.height, codec.width = image.shape[:2]
            container.mux(stream.encode(frame))

        with _in_background(append) if n_jobs and count_threads(n_jobs) > 1 else nullcontext(append) as hand_over:
            yield hand_over
        container.mux(stream.encode())


@contextmanager
def naming_failures(path: object) -> Iterator[None]:
    """Turn what FFmpeg raises while writing into an error that names the file that the user asked for."""
    import av

    try:
        yield
    except av.FFmpegError as error:
        raise OSError(f"Could not write {path}: {error.strerror}. Check that the disk has room.") from error
