"""``videos.json``: the videos of a dataset, each with its name there, its split and a digest of its content."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skstp.io.formats.rows import Hints, read_text
from skstp.io.formats.versions import check_version
from skstp.io.video import Video
from skstp.tubes import Tubes

INDEX = "videos.json"
VERSION = 1
TRAIN, VAL = "train", "val"


class Member(NamedTuple):
    """A video of a dataset. ``name`` is fit for a file's name, and ``sha256`` is its `digest_of`."""

    name: str
    split: str
    sha256: str


class Labelled(NamedTuple):
    """A video to be written into a dataset."""

    member: Member
    video: Video
    shots: Iterable[Tubes]


def write_members(members: Iterable[Member], folder: Path) -> None:
    index = {"version": VERSION, "videos": [member._asdict() for member in members]}
    (folder / INDEX).write_text(json.dumps(index, indent=2) + "\n", "utf-8")


def read_members(folder: Path) -> list[Member]:
    """Return the videos of a dataset, or none if the folder has no list of them."""
    if not (path := folder / INDEX).is_file():
        return []
    try:
        index = json.loads(read_text(path))
        version, members = (
            index["version"],
            [Member(*(entry[key] for key in Member._fields)) for entry in index["videos"]],
        )
        if any(Path(member.name).name != member.name or member.name.startswith(".") for member in members):
            raise TypeError("a name is a path")
    except json.JSONDecodeError, KeyError, TypeError:
        raise ValueError(f"{path} is damaged, or is not skstp's. Export the dataset again, or remove it.") from None
    check_version(version, VERSION)
    return members


def digest_of(video: Video) -> str:
    """Digest a video's content, however it was opened."""
    return replace(video.whole, allow_partial=False).fingerprint()


def members_of(video: Video, members: Sequence[Member]) -> list[Member]:
    """Return the members that hold this video, whatever it is called by now."""
    sha256 = digest_of(video)
    return [member for member in members if member.sha256 == sha256]


def choose_member(members: Sequence[Member], hints: Hints) -> Member:
    """Return the member that ``video_id`` names, or else the one that holds the video."""
    if hints.video_id is None and hints.video and not (members := members_of(hints.video, members)):
        raise ValueError(
            f"none of its videos has the content of {hints.video.name}. "
            f"If that is another encoding of one, give the name that it has in {INDEX} as video_id=."
        )
    if hints.video_id is None and hints.video:  # Copies of a video are told apart by their names.
        members = [member for member in members if member.name == hints.video.stem] or members
    return members[hints.choose_video([(member.name,) for member in members])]
