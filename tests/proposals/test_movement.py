from types import SimpleNamespace

import numpy as np
import pytest

from skstp.proposals.movement import is_moving


@pytest.mark.parametrize(
    ("camera", "own", "change", "area", "moves"),
    [
        (0, 0.1, 2, 100, True),
        (0, 0.1, 2, 9, False),  # the mean of a few pixels is noisy
        (3, 1, 5, 100, True),
        (3, 1, 2, 100, False),  # aligning the frames leaves as much
        (3, 0.3, 5, 100, False),  # the flow errs by as much
    ],
)
def test_a_superpixel_moves_only_beyond_the_errors(camera, own, change, area, moves):
    own_flow = np.array([[0, 0], [0, 0], [own, 0]], float)
    statistics = SimpleNamespace(
        own_flow=own_flow,
        flow=own_flow + np.array([0, camera]),
        change=np.array([1, 1, change]),
        area=np.array([100, 100, area]),
    )
    assert is_moving(statistics, np.array([0, 3])).tolist() == [False, False, moves]
