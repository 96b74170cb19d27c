import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from skstp.masks.run_maps import RunMaps


@given(arrays(np.uint16, array_shapes(min_dims=3, max_dims=3), elements=st.integers(0, 2)), st.data())
def test_frames_and_slices_are_those_of_the_array(maps, data):
    runs = RunMaps.of(maps)
    for frame in data.draw(st.lists(st.integers(-len(maps), len(maps) - 1), min_size=1)):
        np.testing.assert_array_equal(runs[frame], maps[frame])
        np.testing.assert_array_equal(runs[frame:].unpack(), maps[frame:])
