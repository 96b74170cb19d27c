import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skstp.io import open_video
from skstp.shots.windows import windows


@given(st.integers(1, 60), st.integers(8, 20), st.integers(1, 4))
def test_windows_cover_the_shot_overlap_and_are_never_short(length, size, overlap):
    video = open_video(np.arange(length, dtype=np.uint8)[:, None, None].repeat(5, 1).repeat(5, 2))
    stop = 0
    for window, handle in windows(video, resolution=None, size=size, overlap=overlap, split_shots=False):
        numbers = [frame[0, 0, 0] for frame in handle.frames()]
        assert numbers == list(range(window.first, window.first + len(numbers)))
        assert min(length, size // 2) <= len(numbers) <= size
        assert window.first <= max(0, stop - overlap)
        assert numbers[-1] >= stop
        stop = numbers[-1] + 1
    assert stop == length
