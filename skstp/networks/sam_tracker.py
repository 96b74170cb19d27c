"""Follow one object from keyframe to keyframe, with the memory of SAM 2's video model."""

from typing import Any

import numpy as np

from skstp.networks.sam import N_MEMORIES, Embedding, Sam


class SamTracker:
    """Starts from an object's mask in one frame, and finds it in each further frame that it is given."""

    def __init__(self, sam: Sam, embedding: Embedding, mask: np.ndarray) -> None:
        from transformers import Sam2VideoInferenceSession

        _, device, dtype, _ = sam.load()
        self._sam, self._step = sam, 0
        self._session = Sam2VideoInferenceSession(inference_device=device, inference_state_device=device, dtype=dtype)
        self._session.add_mask_inputs(self._session.obj_id_to_idx(0), 0, sam.tensor(mask)[None, None])
        self._session.obj_with_new_inputs = [0]
        self._run(embedding)

    def find(self, embedding: Embedding) -> tuple[np.ndarray, float]:
        """Return the logits of the object's mask, as `Sam.segment` does, and the probability that it is visible."""
        self._step += 1
        output = self._run(embedding)
        return output.pred_masks[0, 0].float().cpu().numpy(), float(output.object_score_logits.float().sigmoid())

    def _run(self, embedding: Embedding) -> Any:
        session, coarse = self._session, embedding.features[-1]
        with self._sam.running() as module:
            positions = module.vision_encoder.neck.position_encoding(coarse.shape, coarse.device, coarse.dtype)
            *features, positions = (each.flatten(2).permute(2, 0, 1) for each in [*embedding.features, positions])
            session.cache.cache_vision_features(
                self._step, {"vision_feats": features, "vision_pos_embeds": [positions]}
            )
            # With its features in the session, the frame itself is never read.
            output = module(session, frame_idx=self._step, frame=coarse.new_empty(0))
            forgotten = self._step - max(N_MEMORIES, module.config.max_object_pointers_in_encoder)
        session.processed_frames.clear()
        session.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(forgotten, None)
        return output
