import json
import shlex
import shutil
from typing import NamedTuple

import numpy as np
import pytest

import skstp
from skstp.cli import main
from tests.labelled_clips import write_labelled_clips


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    write_labelled_clips(folder := tmp_path_factory.mktemp("clips"))
    return folder


@pytest.fixture(autouse=True)
def _in_a_folder_with_clips(clips, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(clips, tmp_path, dirs_exist_ok=True))


@pytest.fixture
def cli(capfd):
    """Run a command line in this process."""

    def run(line):
        capfd.readouterr()
        return Outcome(main(shlex.split(line)), *capfd.readouterr())

    return run


@pytest.fixture
def film():
    """film.avi, with three shots of 12 frames."""
    a, b, c = (skstp.io.read_video(f"videos/{name}.mp4") for name in "abc")
    frames = np.concatenate([a, 255 - b, c // 2])
    skstp.plot.write_tubes_video(skstp.Tubes(np.empty((0, len(frames), 4))), "film.avi", frames)
