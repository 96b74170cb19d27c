import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from skstp import Tubes
from skstp.io import open_video, read_hierarchy, write_hierarchy, write_tubes
from skstp.io.atomic import atomic_path
from skstp.plot import write_evaluation_page, write_supervoxel_video, write_tubes_page, write_tubes_video
from tests.folders import contents

FRAMES = np.random.default_rng(0).integers(0, 256, (2, 16, 16, 3), np.uint8)
TUBES = Tubes(np.tile([2.0, 2, 9, 9], (1, 2, 1)))
LABELS = np.arange(2).repeat(256).reshape(2, 16, 16)
WRITERS = {
    "overlay": lambda path, video: write_tubes_video(TUBES, path, video, overwrite=True),
    "own video": lambda path, video: write_tubes_video(
        Tubes(TUBES.boxes, video=open_video(video)), path, overwrite=True
    ),
    "supervoxels": lambda path, video: write_supervoxel_video(read_hierarchy(LABELS, video), path, overwrite=True),
    "page": lambda path, video: write_tubes_page(TUBES, path, video, overwrite=True),
    "report": lambda path, video: write_evaluation_page([TUBES], [TUBES], path, [video], overwrite=True),
    "tubes": lambda path, video: write_tubes(TUBES, path, "csv", overwrite=True, video=video),
    "hierarchy": lambda path, video: write_hierarchy(read_hierarchy(LABELS, video), path, "npz", overwrite=True),
}


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tubes_video(TUBES, "clip.mp4", FRAMES, top=0)


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_writer_replaces_a_file_that_is_named_but_never_its_video(write):
    before = contents(".")
    with pytest.raises(FileExistsError, match="is read as input"):
        write(Path("clip.mp4").absolute(), "clip.mp4")
    assert contents(".") == before
    Path("other.mp4").write_text("mine")
    write("other.mp4", "clip.mp4")
    assert Path("other.mp4").read_bytes() != b"mine"


@pytest.mark.skipif(os.name != "posix", reason="needs links")
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(("path", "video"), [("link.mp4", "clip.mp4"), ("clip.mp4", "link.mp4")])
def test_the_video_is_known_through_a_link(link, path, video):
    link(Path("link.mp4"), "clip.mp4")
    with pytest.raises(FileExistsError, match="is read as input"):
        WRITERS["overlay"](path, video)


@pytest.mark.parametrize("name", ["page", "report", "tubes"])
def test_no_frame_of_the_video_is_replaced(name):
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(f"{number}.png")
    with pytest.raises(FileExistsError, match="is read as input"):
        WRITERS[name]("1.png", ["0.png", "1.png"])


def test_a_folder_is_not_taken_for_the_file():
    Path("out.csv").mkdir()
    with pytest.raises(FileExistsError, match="is a folder"), atomic_path("out.csv", overwrite=True):
        pass


def test_a_file_that_appears_meanwhile_is_not_replaced_unasked():
    def write():
        with atomic_path("out.csv", overwrite=False) as partial:
            partial.write_text("ours")
            Path("out.csv").write_text("mine")

    with pytest.raises(FileExistsError, match="overwrite"):
        write()
    assert (sorted(contents(".")), Path("out.csv").read_text()) == (["clip.mp4", "out.csv"], "mine")
