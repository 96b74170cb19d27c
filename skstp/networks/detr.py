"""Boxes of the classes of COCO, from DETR (Carion et al., 2020)."""

import json
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from skstp.io.cache import Arrays
from skstp.networks.hub import CONFIG
from skstp.networks.network import Memory, Network

DETR = "facebook/detr-resnet-50"
_N_RECENT = 4096  # frames, of 3 kB each
_recent: dict[tuple[Any, ...], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
_remembering = threading.Lock()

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


@dataclass(frozen=True)
class Detr(Network):
    """A DETR with a ResNet-50. Frames are scaled so that their longer side is ``size``."""

    model_type: ClassVar[str] = "detr"
    supported: ClassVar[str] = "a whole DETR for object detection, with a ResNet-50 that is not dilated"

    def build(self, folder: Path, dtype: Any) -> Any:
        import torch
        from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

        config = DetrConfig.from_pretrained(folder)
        if json.loads((folder / CONFIG).read_bytes()).get("dilation"):  # its weights would load, and find nonsense
            raise ValueError(f"{self.model} has a dilated backbone. Give {self.supported}.")
        config.backbone_config = ResNetConfig(out_features=["stage1", "stage2", "stage3", "stage4"])
        module = self.read_weights(DetrForObjectDetection, folder, config, key_mapping=_RENAMES)
        module.model.backbone.to(dtype, memory_format=torch.channels_last)
        return module

    @property
    def classes(self) -> list[str]:
        """The name of each column of the probabilities."""
        names = self.load().module.config.id2label
        return [names[index] for index in range(len(names))]

    def detect(self, frame: np.ndarray, memory: Memory = None) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's box in an RGB frame (n, 4), and its probability of each class (n, n_classes)."""
        found = self.cached(frame, memory, lambda: self._detect(frame))
        return found["boxes"], found["probabilities"]

    def detect_classes(self, frame: np.ndarray, memory: Memory = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the queries' boxes, and the probability and the index of each one's likeliest class.

        Recent frames are remembered, as a source and then a refiner ask for the same ones.
        """
        key = self.key(frame)
        with _remembering:
            found = _recent.get(key)
        if found is None:
            boxes, probabilities = self.detect(frame, memory)
            found = boxes, probabilities.max(axis=1), probabilities.argmax(axis=1)
            with _remembering:
                _recent[key] = found
                if len(_recent) > _N_RECENT:
                    del _recent[next(iter(_recent))]
        return found

    def _detect(self, frame: np.ndarray) -> Arrays:
        sides = np.array(frame.shape[1::-1])
        with self.running() as module:
            import torch

            pixels = self.pixels(frame, *np.maximum(sides * self.size // sides.max(), 32).tolist())
            queries = module.model(pixel_values=pixels).last_hidden_state[0].float()
            with torch.autocast(queries.device.type, enabled=False):  # in bfloat16, boxes would be off by pixels
                probabilities = module.class_labels_classifier(queries).softmax(-1)[:, :-1].cpu().numpy()
                centres, extents = np.hsplit(module.bbox_predictor(queries).sigmoid().cpu().numpy(), 2)
        boxes = np.hstack([centres - extents / 2, centres + extents / 2]) * np.tile(sides, 2)
        return {"boxes": boxes.astype(np.float32), "probabilities": probabilities}
