"""Generated clips, and the odd files that hold them."""

import os
from fractions import Fraction

import av
import cv2
import numpy as np

os.environ.setdefault("SVT_LOG", "0")  # the AV1 encoder's banner
FPS = 25
QUICK = {
    "libx264": {"crf": "10"},
    "libx265": {"crf": "10", "preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libsvtav1": {"crf": "10", "preset": "12"},
    "libvpx-vp9": {"crf": "10", "cpu-used": "8"},
}


def scene(n_frames, seed=0, shape=(64, 96), speed=1):
    """A square that crosses a smooth random landscape, under a camera that pans by ``speed`` pixels a frame."""
    rng = np.random.default_rng(seed)
    height, width = shape
    span = width + speed * n_frames
    coarse = rng.integers(-60, 60, (height // 16 + 2, span // 16 + 2, 3)) + rng.integers(60, 196, 3)
    landscape = cv2.resize(coarse.astype(np.uint8), (span, height), interpolation=cv2.INTER_CUBIC)
    frames = np.stack([landscape[:, speed * t : speed * t + width] for t in range(n_frames)])
    for t, frame in enumerate(frames):
        left = abs((t + width // 2) % width - width // 2)
        frame[height // 3 : 2 * height // 3, left : left + height // 3] = 240, 30, 30
    return frames


def encode(path, frames, codec="libx264", *, pixels="yuv420p", times=None, sound=0.0, rotation=0, options=None, **tags):
    """Write frames, shown at ``times`` in milliseconds, with ``sound`` seconds of silence.

    ``tags`` are set on the encoder, but for ``hflip`` and ``vflip``, which go into the display matrix.
    """
    flips = {name: tags.pop(name) for name in ("hflip", "vflip") if name in tags}
    with av.open(path if hasattr(path, "write") else str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, FPS, options=QUICK.get(codec, {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt, encoder.bit_rate = pixels, 0 if codec in QUICK else 4_000_000
        tick = encoder.time_base = Fraction(1, FPS if times is None else 1000)
        for name, value in tags.items():
            setattr(encoder, name, value)
        if rotation or flips:
            stream.set_display_rotation(rotation, **flips)
        if sound:
            track = container.add_stream("aac", 44100, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, int(44100 * sound)), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 44100, 0
            container.mux([*track.encode(silence), *track.encode()])
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = index if times is None else int(times[index]), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def assert_like(frames, clean, tolerance=7):
    """Each frame is the clean one, but for the losses of its codec."""
    assert (frames.shape, frames.dtype) == (clean.shape, np.uint8)
    assert np.abs(frames - clean.astype(int)).mean(axis=(1, 2, 3)).max() <= tolerance
