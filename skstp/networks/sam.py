"""Masks from boxes, by SAM 2 (Ravi et al., 2024)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from skstp.io.cache import Arrays
from skstp.networks.network import Memory, Network

SAM = "facebook/sam2.1-hiera-tiny"
N_MEMORIES = 3  # the first frame and the latest two. The time of tracking grows with them.
_STRIDES = (4, 8, 16)  # of the three maps of features


class Embedding(NamedTuple):
    """What the image encoder makes of a frame."""

    features: list[Any]  # tensors (1, channels, side, side), finest first
    frame_shape: tuple[int, int]


@dataclass(frozen=True)
class Sam(Network):
    """SAM 2. Frames are scaled to a square whose side is ``size``, a multiple of 32."""

    model_type: ClassVar[str] = "sam2_video"
    supported: ClassVar[str] = "a whole video model of SAM 2"

    def build(self, folder: Path, dtype: Any) -> Any:
        from torch import nn
        from transformers import Sam2VideoConfig, Sam2VideoModel

        config = Sam2VideoConfig.from_pretrained(folder)
        config.image_size = config.prompt_encoder_config.image_size = self.size
        config.vision_config.backbone_feature_sizes = [[self.size // stride] * 2 for stride in _STRIDES]
        config.memory_attention_rope_feat_sizes = [self.size // _STRIDES[-1]] * 2
        module = self.read_weights(Sam2VideoModel, folder, config)
        module.num_maskmem = N_MEMORIES
        module.vision_encoder.to(dtype)
        for layer in module.modules():  # or autocast would convert their weights in every call
            if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
                layer.to(dtype)
        return module

    def embed(self, frame: np.ndarray, memory: Memory = None) -> Embedding:
        """Encode an RGB frame, which is nearly all of the work."""

        def compute() -> Arrays:
            with self.running() as module:
                maps = module.get_image_features(self.pixels(frame, self.size, self.size)).fpn_hidden_states
            return {str(stride): each.half().cpu().numpy() for stride, each in zip(_STRIDES, maps, strict=True)}

        maps, dtype = self.cached(frame, memory, compute), self.load().dtype
        features = [
            self.tensor(maps[str(stride)]).to(dtype).view(1, self.size // stride, self.size // stride, -1)
            for stride in _STRIDES
        ]
        return Embedding([each.permute(0, 3, 1, 2) for each in features], (frame.shape[0], frame.shape[1]))

    def segment(self, embedding: Embedding, box: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the logits of the mask in a box, on a square that spans the frame, and its estimated overlap.

        Boxes go one at a time, as a batch is no faster, and would round each differently.
        """
        corners = box * self.size / np.tile(embedding.frame_shape[::-1], 2) - 0.5
        with self.running() as module:
            *fine, coarse = embedding.features
            sparse, dense = module.get_prompt_embeddings(input_boxes=self.tensor(corners)[None, None])
            logits, overlaps, *_ = module.mask_decoder(
                image_embeddings=(coarse + module.no_memory_embedding.view(1, -1, 1, 1)).to(coarse.dtype),
                image_positional_embeddings=module.get_image_wide_positional_embeddings().to(coarse.dtype),
                sparse_prompt_embeddings=sparse,
                dense_prompt_embeddings=dense.to(coarse.dtype),
                multimask_output=False,
                high_resolution_features=fine,
            )
        return logits[0, 0, 0].float().cpu().numpy(), float(overlaps)
