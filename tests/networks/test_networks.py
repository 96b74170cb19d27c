import json

import numpy as np
import pytest
from skimage import data

from skstp.networks.detr import DETR, Detr
from skstp.networks.hub import CONFIG, WEIGHTS, find_model
from skstp.networks.sam import SAM, Sam
from skstp.tubes import box_iou
from tests.extras import needs_extra

pytestmark = needs_extra
FRAME = data.astronaut()[::2, ::2]


@pytest.fixture
def copy_of_detr(tmp_path):
    original = find_model(DETR, "detr")
    (tmp_path / CONFIG).write_bytes((original / CONFIG).read_bytes())
    (tmp_path / WEIGHTS).symlink_to(original / WEIGHTS)
    return tmp_path


def test_a_folder_gives_the_same_boxes_and_its_attention_kernel_is_ignored(copy_of_detr):
    config = json.loads((copy_of_detr / CONFIG).read_text())
    (copy_of_detr / CONFIG).write_text(json.dumps(config | {"attn_implementation": "no-such-kernel"}))
    assert np.array_equal(Detr(copy_of_detr, 256).detect(FRAME)[0], Detr(DETR, 256).detect(FRAME)[0])


def test_a_deeper_or_dilated_backbone_is_not_run_as_the_plain_one(copy_of_detr):
    from safetensors.numpy import load_file, save_file

    weights = load_file(copy_of_detr / WEIGHTS)
    (copy_of_detr / WEIGHTS).unlink()
    further = {key.replace("layer3.5", "layer3.6"): value for key, value in weights.items() if "layer3.5" in key}
    save_file(weights | further, copy_of_detr / WEIGHTS)
    with pytest.raises(ValueError, match=r"larger network.*ResNet-50"):
        Detr(copy_of_detr, 256).load()
    config = json.loads((copy_of_detr / CONFIG).read_text())
    (copy_of_detr / CONFIG).write_text(json.dumps(config | {"dilation": True}))
    with pytest.raises(ValueError, match="has a dilated backbone"):
        Detr(copy_of_detr, 256).load()


def test_damaged_weights_are_named(copy_of_detr):
    (copy_of_detr / WEIGHTS).unlink()
    (copy_of_detr / WEIGHTS).write_bytes(b"cut short")
    with pytest.raises(ValueError, match=r"weights in .* Copy them again"):
        Detr(copy_of_detr, 256).load()


@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(ValueError, match=f"device='{device}'.*Choose 'auto' or 'cpu'"):
        Detr(DETR, 256, device).load()


def test_both_precisions_find_the_same_person():
    found = [Detr(DETR, 256, "cpu", precision).detect(FRAME) for precision in ("float32", "bfloat16")]
    person = Detr(DETR, 256).classes.index("person")
    assert box_iou(*(boxes[probabilities[:, person].argmax()] for boxes, probabilities in found)) > 0.95


def test_a_cached_embedding_gives_the_same_mask_without_the_encoder(tmp_path, monkeypatch):
    sam, box, (y, x) = Sam(SAM, 256), np.array([64, 64, 192, 192]), np.indices((256, 256))
    disc = np.hypot(x - 128, y - 128) < 64
    frame = np.where(disc[..., None], (200, 30, 30), data.grass()[:256, :256, None]).astype(np.uint8)
    logits, overlap = sam.segment(sam.embed(frame, tmp_path), box)
    assert overlap > 0.8
    assert ((logits > 0) == disc[2::4, 2::4]).mean() > 0.98
    monkeypatch.setattr(Sam, "pixels", None)
    assert np.array_equal(sam.segment(sam.embed(frame, tmp_path), box)[0], logits)
    with pytest.raises(TypeError):
        sam.embed(frame[::-1], tmp_path)


def test_the_callers_threads_are_restored():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    with Detr(DETR, 256).running():
        inside = torch.get_num_threads()
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (inside, after) == (1, 2)
