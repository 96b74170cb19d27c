"""Human-ness and car-ness, from a pretrained DETR (Carion et al., 2020)."""

import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

MODEL = "facebook/detr-resnet-50"
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet
_LEAST_SCORE = 0.1
_loading = threading.Lock()

# The checkpoint names its backbone's weights as timm does. Under these names they load into the same network in
# transformers, which spares the user timm and torchvision.
_STAGES = {
    rf"model\.layer{stage + 1}\.(\d+)\.{old}\.": rf"model.encoder.stages.{stage}.layers.\1.{new}."
    for stage in range(4)
    for old, new in [
        *((f"conv{index + 1}", f"layer.{index}.convolution") for index in range(3)),
        *((f"bn{index + 1}", f"layer.{index}.normalization") for index in range(3)),
        (r"downsample\.0", "shortcut.convolution"),
        (r"downsample\.1", "shortcut.normalization"),
    ]
}
_RENAMES = _STAGES | {
    r"model\.conv1\.": "model.embedder.embedder.convolution.",
    r"model\.bn1\.": "model.embedder.embedder.normalization.",
}


@cache
def _load(model: str) -> Any:
    try:
        import torch  # noqa: F401  (transformers imports without it, and fails later)
        from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig
    except ImportError as error:
        raise ModuleNotFoundError(f"The detector needs {error.name}. Run: pip install 'skstp[detect]'") from error
    try:
        config = DetrConfig.from_pretrained(model)
        config.backbone_config = ResNetConfig(out_features=["stage1", "stage2", "stage3", "stage4"])
        network, report = DetrForObjectDetection.from_pretrained(
            model, config=config, key_mapping=_RENAMES, use_safetensors=True, output_loading_info=True
        )
    except OSError as error:
        raise FileNotFoundError(
            f"The detector {model} could not be fetched ({error}). Connect to the model hub, or give a folder that "
            "holds it: criterion=Detector('person', model=folder)."
        ) from error
    if report["missing_keys"]:
        raise ValueError(f"{model} lacks weights such as {min(report['missing_keys'])}. Give a DETR with a ResNet-50.")
    return network.eval()


@dataclass(frozen=True)
class Detector:
    """A criterion for `UESFlattener` that detects one class of COCO. It needs the extra ``detect``.

    Parameters
    ----------
    label : str
        The class, such as "person", "car" or "dog".
    model : str
        The name on the Hugging Face hub, or the folder, of a DETR with a ResNet-50.
    size : int
        The longer side to which frames are scaled. Larger finds smaller objects, and is slower.
    """

    label: str
    model: str = MODEL
    size: int = 640

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """Return the detections in an RGB frame, as rows x0, y0, x1, y1, score."""
        with _loading:
            network = _load(self.model)
        import torch

        classes = network.config.label2id
        if self.label not in classes:
            raise ValueError(f"{self.model} does not know {self.label!r}. Choose from: {', '.join(sorted(classes))}.")
        sides = np.array(frame.shape[1::-1])
        method = cv2.INTER_AREA if sides.max() > self.size else cv2.INTER_LINEAR
        scaled = cv2.resize(frame, np.maximum(sides * self.size // sides.max(), 32).tolist(), interpolation=method)
        pixels = ((scaled / 255 - _MEAN) / _STD).astype(np.float32).transpose(2, 0, 1)
        with torch.inference_mode():
            output = network(pixel_values=torch.from_numpy(pixels)[None])
        scores = output.logits[0].softmax(-1)[:, classes[self.label]].numpy()
        centres, extents = np.hsplit(output.pred_boxes[0].numpy(), 2)
        windows = np.column_stack([(centres - extents / 2) * sides, (centres + extents / 2) * sides, scores])
        return windows[scores >= _LEAST_SCORE]
