"""Open a video file with PyAV, and tell from what its demuxer reports whether all of it is there."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from skstp.io.sources.base import read_tail

# These formats name other files or addresses to open, or draw text as a terminal would.
_INDIRECT = {"concat", "dash", "hls", "image2", "imf", "rtp", "rtsp", "sap", "sdp", "tty", "vobsub"}
_LOCAL_ONLY = {"format_whitelist": ",".join(av.formats_available - _INDIRECT), "protocol_whitelist": "file"}
_PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails
_MATROSKA_DAMAGE = ("ended prematurely", "EBML number", "exceeds containing", "Read error")
_TRANSPORT_PACKETS = (188, 188), (188, 192), (204, 204)
UNKNOWN_COUNT = 2**30  # what stands in the header of an AVI that was written to a pipe
_log_lock = threading.Lock()


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """Yield a file and its default video stream, or the largest of several. ``path`` is absolute, so never a URL."""
    with path.open("rb") as file:
        head = file.read(512)
    if not head.startswith(b"YUV4MPEG") and all(byte >= 32 or byte in b"\t\n\r" for byte in head):
        kind = "holds text" if head else "is empty"
        raise ValueError(f"{path} {kind}, and cannot be decoded as a video. Check how it was copied or fetched.")
    refusal = (
        f"{path} cannot be decoded, even at frame 0: it is not a video, its codec is unknown, or it is cut short or "
        "damaged. Copy it again, or convert it to MP4 with ffmpeg."
    )
    try:
        container = av.open(str(path), container_options=_LOCAL_ONLY)
    except av.FFmpegError as error:
        raise ValueError(refusal) from error
    with container:
        stream = max(
            (stream for stream in container.streams.video if not stream.disposition & _PICTURES),
            key=lambda each: (each.disposition & Disposition.default, _area(each), each.frames),
            default=None,
        )
        if stream is None or stream.codec_context is None:
            raise ValueError(refusal)
        stream.codec_context.thread_count = 1  # threads are the caller's to spend, and would not survive a fork
        yield container, stream


def _area(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height if stream.codec_context else 0


def _logged_errors(path: Path) -> str:
    """Demux a file again, and return the errors that FFmpeg logs. The log's settings are global, so are put back."""
    with _log_lock, av.logging.Capture() as log:
        level, skip_repeated = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            with open_stream(path) as (container, stream):
                for _ in container.demux(stream):
                    pass
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skip_repeated)
    return " ".join(message for _, _, message in log)


def _stated_seconds(path: Path, kind: str) -> float:
    """Return the duration in the header, or 0. The file is read as a stream, so that FFmpeg cannot see its size."""
    with path.open("rb") as file, av.open(SimpleNamespace(read=file.read), "r", kind) as container:
        return min((float(each.duration * each.time_base) for each in container.streams if each.duration), default=0)


def is_cut_short(path: Path, container: InputContainer, stream: av.VideoStream, times: list[float], end: float) -> bool:
    """Return whether a file that was demuxed to its end lacks a part. Most demuxers end without an error if it does.

    ``times`` are those of the stream's packets, and ``end`` is that of the last packet of any stream, in seconds.
    A count or a duration alone proves nothing: intact files have edit lists, longer sound tracks and wrong headers.
    """
    kind, size = container.format.name.split(",")[0], path.stat().st_size
    if kind in ("mov", "avi") and len(times) < sum(entry.size > 0 for entry in stream.index_entries):
        return True
    match kind:
        case "mov":  # the cut lies in the sound that ends a fragment, or a fragment's heading has no data after it
            last = max((entry.pos for each in container.streams.audio for entry in each.index_entries[-1:]), default=0)
            return last >= size or read_tail(path, 256).rfind(b"moof") > read_tail(path, 256).rfind(b"mdat")
        case "avi":  # the index is lost with the end. FFmpeg then scales the duration by the share of bytes left.
            lost_end = (stream.duration or 0) < stream.frames or not any(read_tail(path, 64))
            return lost_end and round(times[-1] / stream.time_base) + 1 < stream.frames < UNKNOWN_COUNT
        case "matroska":
            errors = _logged_errors(path)
            return any(sign in errors for sign in _MATROSKA_DAMAGE)
        case "flv":
            with av.open(str(path), "r", "flv", container_options={"flv_full_metadata": "1"}) as again:
                return float(again.metadata.get("filesize", 0)) > size
        case "mpegts":  # packets have one of three sizes, and a sync byte that in an M2TS comes after a timestamp
            tail = read_tail(path, 408).rjust(408)
            return all((tail[-last], tail[-last - step]) != (0x47, 0x47) for last, step in _TRANSPORT_PACKETS)
        case "asf" | "mxf":  # these state a duration, but FFmpeg withholds an ASF's if the file is far too small
            stated = _stated_seconds(path, kind)
            slack = 3 * np.diff(sorted(times)).max(initial=0.04) if container.duration else -np.inf
            return stated > 0 and end + slack < stated
        case "ogg":  # FFmpeg drops a last page that is shorter than its table of segments says, and logs nothing
            page = read_tail(path, 2**16).rpartition(b"OggS")[2]
            return len(page) < 23 or len(page) < 23 + page[22] + sum(page[23 : 23 + page[22]])
    return False
