"""Human-ness and car-ness, from a pretrained detector."""

from dataclasses import dataclass

import numpy as np

from skstp.networks.detr import DETR, Detr

_LEAST_SCORE = 0.1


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
    device : str, default "auto"
        A device of PyTorch. ``"auto"`` is a CUDA GPU if there is one, and otherwise the CPU.
    """

    label: str
    model: str = DETR
    size: int = 640
    device: str = "auto"

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """Return the detections in an RGB frame, as rows x0, y0, x1, y1, score."""
        network = Detr(self.model, self.size, self.device)
        if self.label not in (classes := network.classes):
            known = ", ".join(sorted({*classes} - {"N/A"}))
            raise ValueError(f"{self.model} does not know {self.label!r}. Choose from: {known}.")
        boxes, probabilities = network.detect(frame)
        scores = probabilities[:, classes.index(self.label)]
        return np.column_stack([boxes, scores])[scores >= _LEAST_SCORE]
