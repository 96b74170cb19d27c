"""The pictures of a large video, from the frames that were kept while its tubes were found."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import skstp
from skstp.cli import spool
from skstp.io.sources.files import VideoFile
from tests.folders import contents

PICTURES = ["index.html", "overlay.mp4"]


@pytest.fixture
def decoded(monkeypatch):
    """Write large.avi, and list each frame that is decoded from then on."""
    frames = np.array([cv2.resize(frame, (1001, 301)) for frame in skstp.io.read_video("clip.mp4", stop=7)])
    skstp.plot.write_tubes_video(skstp.Tubes(np.empty((0, len(frames), 4))), "large.avi", frames)
    seen, usual = [], VideoFile.frames
    monkeypatch.setattr(VideoFile, "frames", lambda *arguments: (seen.append(1) or each for each in usual(*arguments)))
    return seen


@pytest.mark.parametrize("options", ["", "--no-page", "--overlay none"])
def test_a_large_video_is_decoded_once_and_gives_the_same_pictures(cli, decoded, monkeypatch, options):
    line = f"propose large.avi --preset fast -n 5 --top 3 --start 1 --stride 2 {options} -o"
    assert (cli(f"{line} kept").code, len(decoded)) == (0, 3)
    monkeypatch.setattr(spool, "MAX_BYTES", 2 * 10**6)
    assert (cli(f"{line} again").code, len(decoded)) == (0, 3 + 6)
    assert [contents("kept").get(name) for name in PICTURES] == [contents("again").get(name) for name in PICTURES]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_temporary_folder_only_costs_time(cli, decoded, monkeypatch):
    usual = tempfile.TemporaryFile
    monkeypatch.setattr(
        tempfile,
        "TemporaryFile",
        lambda **named: Path("/dev/full").open("w+b") if named else usual(),  # noqa: SIM115
    )
    assert (cli("propose large.avi --preset fast -n 5 -o out").code, len(decoded)) == (0, 14)


def test_the_pictures_of_a_crop_show_the_whole_frame(cli, decoded):
    assert cli("propose large.avi --preset fast -n 5 -o out --crop 0,0,980,100").code == 0
    assert skstp.io.read_video("out/overlay.mp4").shape == (7, 290, 960, 3)
