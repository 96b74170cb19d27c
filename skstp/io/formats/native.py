"""Our own format, which loses nothing: a ZIP archive of JSON and NumPy arrays, with a folder for each shot.

Version 1 lacks ``ids``, ``observed``, ``occluded``, ``primary`` and ``reaches_end``. Its ids count on over shots.
From version 3 on, a shot has ``confidence`` if any of it is known.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skstp.io.archives import ArchiveReader, DamageError, require
from skstp.io.formats.native_masks import read_masks, write_masks
from skstp.io.formats.rows import Hints
from skstp.io.formats.versions import check_version
from skstp.io.formats.writing import reaches_end
from skstp.io.video import Video
from skstp.masks.archiving import new_archive, write_arrays
from skstp.masks.packing import MaskStore
from skstp.tubes import Tubes, frame_shape_of
from skstp.tubes.boxes import MAX_BOXES
from skstp.tubes.ids import with_distinct_ids
from skstp.tubes.shots import join_shots, keep_small

VERSION = 3
_HEADER = "skstp-tubes.json"
_MAX_NUMBER = 2**31 - 1  # For a side or a stride, so that frame numbers cannot overflow.


def write(shots: Iterable[Tubes], path: Path, video: Video | None, compress: bool = True) -> None:
    with new_archive(path, compress) as archive:
        n_shots = 0
        for tubes in with_distinct_ids(shots):
            folder, n_shots = f"{n_shots}/", n_shots + 1
            fields = ["boxes", "scores", "ids", "observed", "occluded", "primary"]
            fields += [] if np.isnan(tubes.confidence).all() else ["confidence"]
            write_arrays(archive, {name: getattr(tubes, name) for name in fields}, folder)
            shape = frame_shape_of(tubes) or (video.frame_shape if video else None)
            masks = None if tubes.masks is None else write_masks(archive, folder, tubes, shape)
            facts = {"start": tubes.start, "stride": tubes.stride, "frame_shape": shape, "names": tubes.names}
            archive.writestr(f"{folder}shot.json", json.dumps(facts | {"masks": masks}))
        at_end = reaches_end(tubes, video) if n_shots else None
        archive.writestr(_HEADER, json.dumps({"version": VERSION, "n_shots": n_shots, "reaches_end": at_end}))


def _is_number(value: Any, least: int, most: int = _MAX_NUMBER) -> bool:
    return type(value) is int and least <= value <= most


def _read_facts(archive: ArchiveReader, name: str) -> dict[str, Any]:
    facts = archive.json(name)
    require(facts.keys() == {"start", "stride", "frame_shape", "names", "masks"}, f"{name} has the wrong fields")
    has_timing = _is_number(facts["start"], 0, 2**62) and _is_number(facts["stride"], 1)
    require(has_timing, f"the start or the stride in {name} is out of range")
    if (shape := facts["frame_shape"]) is not None:
        is_shape = isinstance(shape, list) and len(shape) == 2 and all(_is_number(side, 1) for side in shape)
        require(is_shape, f"the frame shape in {name} is not a height and a width")
    if (names := facts["names"]) is not None:
        are_text = isinstance(names, list) and all(isinstance(each, str) for each in names)
        require(are_text, f"the names in {name} are not a list of texts")
    return facts


def _read_shot(archive: ArchiveReader, folder: str, version: int, at_end: bool | None, store: MaskStore) -> Tubes:
    fields = _read_facts(archive, f"{folder}shot.json")
    parts, boxes = fields.pop("masks"), archive.array(f"{folder}boxes", np.float32, None, None, 4)
    n_tubes, n_frames = boxes.shape[:2]
    require(n_frames <= MAX_BOXES, f"the frames in {folder} are past the limit of {MAX_BOXES:,}")
    fields["scores"] = archive.array(f"{folder}scores", np.float32, n_tubes)
    if version > 1:
        fields["ids"] = archive.array(f"{folder}ids", np.int64, n_tubes)
        fields["observed"] = archive.array(f"{folder}observed", np.bool_, n_frames)
        fields["occluded"] = archive.array(f"{folder}occluded", np.bool_, n_tubes, n_frames)
        fields["primary"] = archive.array(f"{folder}primary", np.bool_, n_tubes)
    if version > 2 and f"{folder}confidence.npy" in archive.sizes:
        fields["confidence"] = archive.array(f"{folder}confidence", np.float32, n_tubes, n_frames)
    try:
        tubes = Tubes(boxes, reaches_end=at_end, **fields)
    except ValueError as error:  # Its second sentence advises a programmer, and not the owner of a file.
        raise DamageError(f"in {folder}: {str(error).partition('. ')[0]}") from None
    return tubes if parts is None else replace(tubes, masks=tuple(read_masks(archive, folder, parts, tubes, store)))


def _read_stored_shots(archive: ArchiveReader, store: MaskStore | None) -> Iterator[Tubes]:
    header = archive.json(_HEADER)
    check_version(header.get("version"), VERSION)
    n_shots = sum(name.endswith("/shot.json") for name in archive.sizes)
    require(header.get("n_shots") == n_shots, f"it holds {n_shots} shots, which is not the number that it states")
    require(isinstance(at_end := header.get("reaches_end"), bool | None), "reaches_end is not true, false or null")
    seen: set[int] = set()
    for number in range(n_shots):
        is_at_end = at_end if number == n_shots - 1 else False
        shot = _read_shot(archive, f"{number}/", header["version"], is_at_end, store or MaskStore())
        require(header["version"] == 1 or seen.isdisjoint(shot.ids.tolist()), f"shot {number} repeats an earlier id")
        seen.update(shot.ids.tolist())
        yield shot
    archive.check_all_read()


def read_shots(path: Path, store: MaskStore | None = None) -> Iterator[Tubes]:
    """Yield the shots. Those that are to be kept together can share a store, and so its limit on memory."""
    with path.open("rb") as file:
        try:
            yield from with_distinct_ids(_read_stored_shots(ArchiveReader(file), store))
        except DamageError as error:
            raise ValueError(f"it is damaged, or in another format ({error}). Copy or write it again.") from error


def read(path: Path, hints: Hints) -> Tubes:
    return join_shots(keep_small(read_shots(path, MaskStore())))
