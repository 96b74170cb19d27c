"""Our own format, which loses nothing: a ZIP archive of JSON and NumPy arrays, with a folder for each shot."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from skstp.io.archives import new_archive, write_arrays
from skstp.io.formats.rows import Hints
from skstp.io.formats.versions import check_version
from skstp.io.video import Video
from skstp.masks import TubeMask
from skstp.masks.packing import MaskStore, StoredMask, pack_masks, unpack_masks
from skstp.masks.piecewise import Piece, PiecewiseMask, pieces_of
from skstp.masks.store import Arrays
from skstp.tubes import Tubes, frame_shape_of
from skstp.tubes.shots import join_shots, keep_small

VERSION = 1
_HEADER = "skstp-tubes.json"


def _write_masks(archive: ZipFile, tubes: Tubes, folder: str) -> list[dict[str, Any]]:
    """Pack together the pieces that span the same frames, as they share superpixels, and return an index of them."""
    spans: dict[tuple[int, ...], dict[int, TubeMask]] = defaultdict(dict)
    for index, mask in enumerate(tubes.masks or ()):
        for piece in pieces_of(mask, tubes.n_frames):
            spans[piece[:3]][index] = piece.mask
    parts = []
    for number, ((first, stop, origin), masks) in enumerate(sorted(spans.items())):
        arrays = pack_masks(list(masks.values()), range(first - origin, stop - origin))
        write_arrays(archive, arrays, f"{folder}masks/{number}/")
        parts.append({"first": first, "stop": stop, "origin": origin, "tubes": list(masks), "arrays": list(arrays)})
    return parts


def write(shots: Iterable[Tubes], path: Path, video: Video | None) -> None:
    with new_archive(path) as archive:
        n_shots = 0
        for tubes in shots:
            folder, n_shots = f"{n_shots}/", n_shots + 1
            write_arrays(archive, {"boxes": tubes.boxes, "scores": tubes.scores}, folder)
            masks = None if tubes.masks is None else _write_masks(archive, tubes, folder)
            shape = frame_shape_of(tubes) or (video and video.frame_shape)
            facts = {"start": tubes.start, "stride": tubes.stride, "frame_shape": shape, "names": tubes.names}
            archive.writestr(f"{folder}shot.json", json.dumps(facts | {"masks": masks}))
        archive.writestr(_HEADER, json.dumps({"version": VERSION, "n_shots": n_shots}))


def _read_arrays(archive: ZipFile, folder: str, names: Iterable[str]) -> Arrays:
    arrays = {}
    for name in names:
        content = archive.read(f"{folder}{name}.npy")  # whole, so that its checksum is verified before it is believed
        arrays[name] = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
    return arrays


def _read_masks(archive: ZipFile, folder: str, facts: dict[str, Any], boxes: np.ndarray) -> list[TubeMask]:
    (n_tubes, n_frames), parts, store = boxes.shape[:2], facts["masks"], MaskStore()
    pieces: list[list[Piece]] = [[] for _ in range(n_tubes)]
    for number, part in enumerate(parts):
        arrays = _read_arrays(archive, f"{folder}masks/{number}/", part["arrays"])
        span = part["first"], part["stop"], part["origin"]
        if span == (0, n_frames, 0) and len(part["tubes"]) == n_tubes:
            return unpack_masks(arrays)
        slot = store.put(arrays)
        for row, index in enumerate(part["tubes"]):
            pieces[index].append(Piece(*span, StoredMask(store, slot, row)))
    return [PiecewiseMask(tube, tuple(facts["frame_shape"])) for tube in pieces]


def read_shots(path: Path) -> Iterator[Tubes]:
    with ZipFile(path) as archive:
        header = json.loads(archive.read(_HEADER))
        check_version(header["version"], VERSION)
        for folder in (f"{number}/" for number in range(header["n_shots"])):
            facts = json.loads(archive.read(f"{folder}shot.json"))
            arrays = _read_arrays(archive, folder, ["boxes", "scores"])
            if facts["masks"] is not None:
                facts["masks"] = _read_masks(archive, folder, facts, arrays["boxes"])
            yield Tubes(arrays["boxes"], arrays["scores"], **facts)


def read(path: Path, hints: Hints) -> Tubes:
    return join_shots(keep_small(read_shots(path)))
