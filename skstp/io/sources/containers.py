"""The outline of a video file, which says what OpenCV does not: whether all of the file is there.

Timestamps alone cannot tell. A sound file's pictures also end before its stated duration when its sound track is
longer, when it was trimmed by an edit list, or when its header counts wrong.
"""

import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

_HEAD = 288  # bytes: enough for the longest heading, which is an Ogg page's
_CONTENT = (b"", b"mdat", b"moof", b"\xa0", b"\xa3")  # the kinds of chunk that may hold frames outside any wrapper


class _Chunk(NamedTuple):
    """The next chunk starts ``step`` bytes on: past this one, or at its first child if it is a mere wrapper."""

    step: int
    kind: bytes = b""
    wraps: int | None = None  # the bytes that a wrapper says it spans, its heading included


_Parser = Callable[[bytes], _Chunk | None]


def _is_name(kind: bytes) -> bool:
    return len(kind) == 4 and all(32 <= byte < 127 for byte in kind)


def _iso_box(head: bytes) -> _Chunk | None:
    size, kind, large_size = struct.unpack_from(">I4sQ", head)
    size = large_size if size == 1 else size
    if size < 8 or not _is_name(kind):
        return None
    return _Chunk(8, kind, size) if kind in (b"moov", b"trak") else _Chunk(size, kind)


def _riff_chunk(head: bytes) -> _Chunk | None:
    kind, size = struct.unpack_from("<4sI", head)
    if kind in (b"RIFF", b"LIST"):
        return _Chunk(12, kind, size if size < 0xFFFFFFFF else 0)  # writers disagree on counting the heading
    return _Chunk(8 + size + size % 2, kind) if _is_name(kind) else None


def _ebml_element(head: bytes) -> _Chunk | None:
    id_length = 9 - head[0].bit_length()
    size_length = 9 - head[id_length].bit_length()
    if id_length > 4 or size_length > 8:
        return None
    kind, heading, unknown = head[:id_length], id_length + size_length, (1 << 7 * size_length) - 1
    size = int.from_bytes(head[id_length:heading]) & unknown
    if kind in (b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"):  # a segment or a cluster
        return _Chunk(heading, kind, 0 if size == unknown else heading + size)
    return _Chunk(heading + size, kind)


def _flv_tag(head: bytes) -> _Chunk | None:
    if head.startswith(b"FLV"):
        return _Chunk(13)
    return _Chunk(15 + int.from_bytes(head[1:4])) if head[0] & 31 in (8, 9, 18) else None


def _asf_object(head: bytes) -> _Chunk | None:
    size = int.from_bytes(head[16:24], "little")
    return _Chunk(size) if size > 50 else None  # a live stream's data object states only its heading


def _ogg_page(head: bytes) -> _Chunk | None:
    return _Chunk(27 + head[26] + sum(head[27 : 27 + head[26]])) if head.startswith(b"OggS") else None


def _parser_for(head: bytes) -> _Parser | None:
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return _iso_box
    signatures = {
        b"RIFF": _riff_chunk,
        b"\x1a\x45\xdf\xa3": _ebml_element,
        b"FLV\x01": _flv_tag,
        b"\x30\x26\xb2\x75": _asf_object,
        b"OggS": _ogg_page,
    }
    return signatures.get(head[:4])


def _walk(file: BinaryIO, parse: _Parser, size: int) -> Iterator[tuple[int, _Chunk, bytes]]:
    """Yield the position, outline and first bytes of each chunk, for as long as they make sense."""
    position = 0
    while position < size:
        file.seek(position)
        head = file.read(_HEAD).ljust(_HEAD, b"\0")
        if (chunk := parse(head)) is None:
            return
        yield position, chunk, head
        position += chunk.step


def _track_seconds(track_header: bytes, timescale: int) -> float | None:
    """Return the duration in an ISO ``tkhd`` box, which allows for edits, if the track has pictures."""
    duration, width = struct.unpack_from(">36xQ52xI" if track_header[8] else ">28xI52xI", track_header)
    return duration / timescale if width and timescale and duration not in (0, 2**32 - 1, 2**64 - 1) else None


def _flv_size(head: bytes) -> float:
    """Return the size that an FLV's metadata states, or 0. Nothing else shows a cut between two of its tags."""
    _, _, rest = head.partition(b"\0\x08filesize\0")
    return struct.unpack_from(">d", rest)[0] if len(rest) >= 8 else 0.0


class Outline(NamedTuple):
    """Whether a file holds all that its container promises, and how long its pictures last if that is stated."""

    whole: bool
    seconds: float | None = None


def outline(path: Path) -> Outline:
    """Walk through a file's chunks without reading their content. An unknown container counts as whole."""
    with path.open("rb") as file:
        head, size = file.read(1024), file.seek(0, os.SEEK_END)
        for packet, sync in ((188, 0), (192, 4)):  # MPEG transport streams have packets of one size
            if head[sync::packet][:4] == b"GGGG":
                return Outline(size % packet == 0)
        if (parse := _parser_for(head)) is None:
            return Outline(True)
        if parse is _flv_tag and _flv_size(head) > size:
            return Outline(False)
        reached, promised, timescale, seconds = 0, 0, 0, None
        for position, chunk, head in _walk(file, parse, size):
            end = position + (chunk.wraps or chunk.step)
            if end > size and position >= promised and chunk.kind not in _CONTENT and chunk.wraps is None:
                break  # not a chunk, but a tag that some program appended
            reached, promised = position + chunk.step, max(promised, end)
            if chunk.kind == b"mvhd":
                (timescale,) = struct.unpack_from(">28xI" if head[8] else ">20xI", head)
            elif chunk.kind == b"tkhd":
                seconds = seconds or _track_seconds(head, timescale)
    return Outline(promised <= reached <= size + (parse is _riff_chunk), seconds)  # RIFF's last padding may be left out
