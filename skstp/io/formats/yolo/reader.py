"""Read a YOLO dataset, or the labels that a tracker saved."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from skstp.io.formats.members import Member, choose_member, read_members
from skstp.io.formats.numbering import frames_of_names, has_own_images
from skstp.io.formats.polygons import runs_inside
from skstp.io.formats.rows import Hints, Row, covered_frames, gather, read_class_list, read_text
from skstp.io.formats.yolo.lines import Label, Layout, split_lines
from skstp.io.formats.yolo.tracks import TRACKS, Tracks, tracks_of
from skstp.io.sources.images import IMAGE_SUFFIXES, visible_files
from skstp.io.video import open_video
from skstp.masks.runs import NO_RUNS
from skstp.tubes import Tubes

# The layouts of Ultralytics, of Roboflow, of Darknet as CVAT writes it, and of one folder.
_LABEL_FOLDERS = ("labels/**", "*/labels", "obj_*_data/**", "**")
_SPLITS = {"train", "val", "valid", "validation", "test", "default"}
_PART = re.compile("labels|obj_.*_data")
_NOT_LABELS = re.compile("|".join([*_SPLITS, "classes", "labels", r"readme(\..*)?"]))


def _label_files(path: Path) -> list[Path]:
    """Return the label files of all splits."""
    for pattern in _LABEL_FOLDERS:
        folders = sorted(folder for folder in path.glob(pattern) if folder.is_dir())
        visible = (folder for folder in folders if not any(p.startswith(".") for p in folder.relative_to(path).parts))
        files = [file for folder in visible for file in visible_files(folder, frozenset([".txt"]))]
        if files := [file for file in files if not _NOT_LABELS.fullmatch(file.stem.lower())]:
            return files
    raise ValueError("it holds no label files. Give the folder with a .txt file for each frame.")


def _files_of(member: Member, path: Path) -> list[Path]:
    """Return the label files of one video of a dataset, in whichever split they are."""
    is_own = re.compile(rf"{re.escape(member.name)}_frame_\d+").fullmatch
    if not (files := sorted(file for file in path.glob("labels/*/*.txt") if is_own(file.stem))):
        raise ValueError(f"it holds no label files of the video {member.name}. Export the dataset again.")
    return files


def _dataset_folders(path: Path) -> list[Path]:
    """Return the folder that was named and, if that is a part of a dataset, those above it up to the dataset's."""
    folders = [path.resolve()]
    while len(folders) < 3 and (folders[-1].name in _SPLITS or _PART.fullmatch(folders[-1].name)):
        folders.append(folders[-1].parent)
    return folders[:1] if (path / TRACKS).is_file() or (path / "data.yaml").is_file() else folders


def _read_yaml(folders: list[Path]) -> dict[str, Any] | None:
    """Return the settings of the dataset. All values are text, so a class called ``no`` or ``007`` stays so."""
    import yaml

    files = (file for folder in folders for file in visible_files(folder, frozenset([".yaml", ".yml"])))
    for file in sorted(files, key=lambda file: file.stem != "data"):
        try:
            settings = yaml.load(text, yaml.BaseLoader) if "names" in (text := read_text(file)) else None
        except yaml.YAMLError as error:
            raise ValueError(f"{file.name} is not valid YAML ({' '.join(str(error).split())}). Correct it.") from None
        if isinstance(settings, dict) and "names" in settings:
            return settings
    return None


def _class_names(settings: dict[str, Any] | None, folders: list[Path]) -> dict[int, str]:
    if settings is None:
        files = (file for folder in folders for file in visible_files(folder, frozenset([".txt", ".names"])))
        lists = (read_class_list(file) for file in files if file.name.lower() in ("classes.txt", "obj.names"))
        return dict(enumerate(next(lists, [])))
    names = settings["names"]
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    if isinstance(names, str) or not all(str(key).isdecimal() and isinstance(name, str) for key, name in pairs):
        raise ValueError("the names in its YAML file must be a list, as in [cat, dog], or lines such as '0: cat'.")
    return {int(key): name for key, name in pairs}


def _shape_of_images(labels: Path) -> tuple[int, int]:
    """Return the size of the images that lie beside a folder of labels, or in it."""
    head, found, tail = f"{labels.absolute().as_posix()}/".rpartition("/labels/")
    for folder in [Path(f"{head}/images/{tail}")] * bool(found) + [labels]:
        if folder.is_dir() and (images := visible_files(folder, IMAGE_SUFFIXES)):
            return open_video(images[:1]).frame_shape
    raise ValueError("YOLO's boxes are shares of the frame, whose size is unknown. Pass video= or frame_shape=.")


def _frame_shape(tracks: Tracks | None, labels: Path, hints: Hints) -> tuple[int, int]:
    """Shares fit the video at any scale, so an export is refused only for frames of other proportions."""
    stated, given = tracks.frame_shape if tracks else None, hints.frame_shape
    if stated and given and not math.isclose(stated[0] * given[1], stated[1] * given[0], rel_tol=0.05):
        hints.check_shape(stated)
    return given or stated or _shape_of_images(labels)


def _frames(stems: list[str], is_export: bool, hints: Hints) -> list[int]:
    first_frame = hints.first_frame
    # An export counts from 0, whatever the source's images are called, unless it is read with its own images.
    if is_export and first_frame is None and not has_own_images(stems, hints.video):
        first_frame = 0
    return frames_of_names(stems, hints, first_frame, is_listing=False)


def _runs(label: Label, shape: tuple[int, int]) -> np.ndarray:
    if not label.polygon or not np.isfinite(label.polygon).all():  # A box that is not finite is refused with its place.
        return NO_RUNS
    return runs_inside(np.round(np.reshape(label.polygon, (-1, 2)) * shape[::-1], 2), shape)


def read(path: Path, hints: Hints) -> Tubes:
    folders, member = _dataset_folders(path), choose_member(members, hints) if (members := read_members(path)) else None
    files = _files_of(member, path) if member else _label_files(path)
    places = [tracks_of(member, path)] if member else [folder / TRACKS for folder in folders]
    tracks = next((Tracks(place) for place in places if place.is_file()), None)
    settings = None if tracks and tracks.version == 1 else _read_yaml(folders)
    names = (tracks and tracks.names) or _class_names(settings, [*folders, files[0].parent])
    height, width = shape = _frame_shape(tracks, files[0].parent, hints)
    frames = _frames([file.stem for file in files], bool(tracks or member), hints)
    lines = [split_lines(read_text(file), file.name) for file in files]
    n_keypoint_numbers = None if settings is None else math.prod(map(int, settings.get("kpt_shape", [0])))
    layout = Layout.of([line for of_file in lines for line in of_file], n_keypoint_numbers)

    def rows() -> Iterator[Row]:
        for file, frame, of_file in zip(files, frames, lines, strict=True):
            labels = list(map(layout.label, of_file))
            owners = tracks.owners(file.stem, labels) if tracks else None
            for index, label in enumerate(labels):
                key = label.kind if layout.id_parity is None else label.track
                tube, score, occluded = owners[index] if owners else (key, label.score, False)
                box = tuple(np.round(np.multiply(label.box, (width, height, width, height)), 3).tolist())
                name = names.get(label.kind, str(label.kind))
                yield Row(tube, frame, box, score, name, occluded, _runs(label, shape), label.place)

    # A tracker saves no file for a frame in which it finds nothing.
    return gather(rows(), hints, sorted(frames) if layout.id_parity is None else covered_frames(frames), shape)
