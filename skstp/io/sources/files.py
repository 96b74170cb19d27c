"""Frames in a video file, decoded by PyAV."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from skstp.io.sources.base import Header, UnreadableFrameError, digest_files
from skstp.io.sources.demuxing import UNKNOWN_COUNT, is_cut_short, open_stream
from skstp.io.sources.seeking import SeekIndex, decode_from

_CUT_SHORT = "the file is cut short or damaged"
_STOPPED = "decoding stops there, so the file is damaged or cut short"
_SAMPLE_PACKETS, _SAMPLE_BYTES = 128, 2**24  # how much of a file is looked at to check its header
_UNSPECIFIED, _PROGRESSIVE = 2, 1  # FFmpeg's codes for a colour tag and for a field order
# The matrices that FFmpeg cannot convert from, each with the nearest that it can: BT.2020 or the default.
_MATRICES = dict.fromkeys((10, 12, 13, 14), 9) | dict.fromkeys((3, 11), _UNSPECIFIED)


def _seconds(packet: av.Packet) -> float:
    return (packet.dts if packet.dts is not None else packet.pts or 0) * float(packet.time_base)


def _decode(path: Path) -> Iterator[av.VideoFrame]:
    """Yield every frame as it is stored, and raise `UnreadableFrameError` if they end before the video does."""
    with open_stream(path) as (container, stream):
        times, end, count, started, concealed = [], 0.0, 0, False, False
        try:
            for packet in filter(lambda packet: packet.size, container.demux()):
                # Transport streams also mark packets where two intact recordings were joined.
                if packet.is_corrupt and container.format.name != "mpegts":
                    raise UnreadableFrameError(count, _CUT_SHORT)
                end = max(end, _seconds(packet))
                if packet.stream_index == stream.index:
                    times.append(_seconds(packet))
                    started, concealed = started or packet.is_keyframe, False
                    with suppress(*[] if started else [av.InvalidDataError]):  # a recording may begin between keyframes
                        for frame in stream.decode(packet):
                            yield frame
                            count, concealed = count + 1, frame.is_corrupt
            last = stream.decode(None)
        except av.FFmpegError as error:
            raise UnreadableFrameError(count, _STOPPED) from error
        # The frames that the decoder held back may come after some that are lost, so a cut file does not give them.
        concealed = concealed or any(frame.is_corrupt for frame in last)
        if concealed or count + len(last) == 0 or is_cut_short(path, container, stream, times, end):
            raise UnreadableFrameError(count, _CUT_SHORT)
        yield from last


class _Converter:
    """Brings frames to upright RGB, at the size of the first: a video call's recording changes size as it goes."""

    def __init__(self, first: av.VideoFrame, path: Path) -> None:
        self._path, self._reformatter, self._size = path, VideoReformatter(), (first.width, first.height)
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        self._transposed = abs(b) > abs(a)  # a pixel at (x, y) is shown at (ax + cy, bx + dy)
        across, down = (c, b) if self._transposed else (a, d)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((across < 0, down < 0))

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        # Only the matrix and the range apply. Given the other tags, FFmpeg refuses rare ones and is slow on HDR.
        frame.color_trc = frame.color_primaries = _UNSPECIFIED
        frame.colorspace = _MATRICES.get(frame.colorspace, frame.colorspace)
        # From more than 8 bits, FFmpeg makes BGR in half the time of RGB.
        try:
            bgr = self._reformatter.reformat(frame, *self._size, "bgr24", interpolation="BICUBIC", threads=1)
        except av.FFmpegError as error:
            raise ValueError(f"Cannot convert the colours of {self._path}. Encode it anew.") from error
        pixels = cv2.cvtColor(np.asarray(bgr.to_ndarray(), np.uint8), cv2.COLOR_BGR2RGB)
        pixels = cv2.transpose(pixels) if self._transposed else pixels
        return pixels if self._flip is None else cv2.flip(pixels, self._flip)


def _shown_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Yield the packets that should each decode to a frame, up to any damage."""
    # In MPEG-4, a packet of a few bytes gives no frame, unless it stands in for a B-frame that came earlier.
    empty = 8 if stream.codec_context.name == "mpeg4" and not stream.codec_context.has_b_frames else 0
    with suppress(av.FFmpegError):
        for packet in dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream)):
            if packet.size > empty and not packet.is_discard:
                yield packet


@dataclass(frozen=True, eq=False, repr=False)
class VideoFile:
    """A file in any container and codec that FFmpeg decodes."""

    path: Path
    _index: SeekIndex = field(default_factory=SeekIndex)

    def header(self) -> Header:
        """Return the count and the rate that a file states, as far as its first packets bear them out."""
        with open_stream(self.path) as (container, stream):
            times, position, packets = [], 0, _shown_packets(container, stream)
            for packet in islice(packets, _SAMPLE_PACKETS):
                times.append(_seconds(packet))
                if (position := (packet.pos or position) + packet.size) > _SAMPLE_BYTES:
                    break
            rates = [float(rate) for rate in (stream.average_rate, stream.guessed_rate) if rate]
            if times and (span := max(times) - min(times)) and "mov" not in container.format.name:  # MP4's is exact
                measured = (len(times) - 1) / span
                rates = [rate for rate in rates if 0.5 < rate / measured < 2] or [measured]
            fps = rates[0] if rates else None
            if next(packets, None) is None:
                return Header(len(times) or None, fps)
            seconds = float((stream.duration or 0) * stream.time_base) or (container.duration or 0) / av.time_base
            stated = min(filter(None, (stream.frames, round(seconds * (fps or 0)))), default=0)
            size = self.path.stat().st_size
            credible = len(times) < stated < size and stream.frames < UNKNOWN_COUNT
            return Header(stated if credible else round(len(times) * size / position), fps)

    def has_frame(self, index: int) -> bool:
        """Return whether there is a frame ``index``. Packets are counted, and decoded only if it is a close call."""
        with open_stream(self.path) as (container, stream):
            # Some packets are never shown, and an interlaced frame may take two.
            plenty = int(index * (1.25 if stream.codec_context.field_order == _PROGRESSIVE else 2)) + 16
            count = sum(1 for _ in islice(_shown_packets(container, stream), plenty))
        with suppress(UnreadableFrameError):
            return count == plenty or (count > index and any(True for _ in islice(_decode(self.path), index, None)))
        return False

    def frames(self, chosen: range) -> Iterator[np.ndarray]:
        """Yield the chosen frames. Unless they have been read before, all those before them are decoded too."""
        count = 0
        for count, pixels in enumerate(self._read_again(chosen), 1):  # noqa: B007
            yield pixels
        if count < len(chosen):
            yield from self._read(chosen[count:])

    def _read(self, chosen: range) -> Iterator[np.ndarray]:
        for number, frame in zip(range(chosen[-1] + 1), _decode(self.path), strict=False):
            if number == 0:
                convert = _Converter(frame, self.path)
            self._index.note_keyframe(number, frame)
            if number in chosen:
                self._index.note_pixels(number, frame, pixels := convert(frame))
                yield pixels

    def _read_again(self, chosen: range) -> Iterator[np.ndarray]:
        """Seek, and yield the chosen frames for as long as they are those that `_read` gave."""
        if not (start := self._index.start_for(chosen)):
            return
        convert = _Converter(next(_decode(self.path)), self.path)
        with open_stream(self.path) as opened:
            for number, frame in zip(range(start[0], chosen[-1] + 1), decode_from(*opened, start[1]), strict=False):
                if number in chosen:
                    if not self._index.is_as_before(number, frame, pixels := convert(frame)):
                        return
                    yield pixels

    def digest(self, chosen: range) -> bytes:
        return digest_files([self.path])
