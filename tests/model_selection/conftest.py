import pytest

from skstp import SupervoxelSegmenter
from skstp.datasets import make_moving_objects, save_davis
from skstp.presets.recipes import make_pipeline


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Videos on disk that differ in size, length and number of objects."""
    shapes = [(48, 64), (64, 48), (40, 72), (56, 56)]
    data = make_moving_objects(4, n_frames=[3, 5, 4, 2], frame_shape=shapes, n_objects=[1, 1, 2, 1], random_state=0)
    return save_davis(data, tmp_path_factory.mktemp("clips") / "davis")


@pytest.fixture
def segmenter(tmp_path):
    return SupervoxelSegmenter(
        linkage="average", n_superpixels=60, flow="dis", alpha_2hop=1.0, memory=tmp_path / "cache"
    )


@pytest.fixture
def pipeline(segmenter):
    options = {"pairs__n_supervoxels": 40, "propose__n_proposals": 20, "propose__random_state": 0}
    return make_pipeline("paper").set_params(supervoxels=segmenter, **options)
