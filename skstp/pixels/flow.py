"""Dense optical flow, and the camera's share of it."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

type FlowFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


class _DISSettings(NamedTuple):
    finest_scale: int  # the flow is solved at 1 / 2**finest_scale of the frame's size
    patch_stride: int
    descent_steps: int
    refinement_steps: int


FLOWS = {
    "dis-fine": _DISSettings(0, 4, 12, 3),
    "dis": _DISSettings(1, 3, 12, 3),
    "dis-fast": _DISSettings(1, 5, 8, 0),
}
_PATCH = 8
_FASTEST = 100_000


def _dis_flow(first: np.ndarray, second: np.ndarray, settings: _DISSettings) -> np.ndarray:
    height, width = first.shape[:2]
    # DIS picks its coarsest scale from the longer side, and crashes if the shorter one then has no room for a patch.
    least = max(4 * _PATCH << settings.finest_scale, max(height, width) // 2)
    padding = 0, max(0, least - height), 0, max(0, least - width)
    greys = [frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (first, second)]
    padded = [cv2.copyMakeBorder(grey, *padding, cv2.BORDER_REPLICATE) if any(padding) else grey for grey in greys]
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    dis.setFinestScale(settings.finest_scale)
    dis.setPatchStride(settings.patch_stride)
    dis.setGradientDescentIterations(settings.descent_steps)
    dis.setVariationalRefinementIterations(settings.refinement_steps)
    return np.ascontiguousarray(dis.calc(padded[0], padded[1], None)[:height, :width])  # type: ignore[call-overload]


def estimate_flow(first: np.ndarray, second: np.ndarray, method: str | FlowFunction = "dis") -> np.ndarray:
    """Return the motion ``dx, dy`` of each pixel of one RGB frame to another, as float32 (height, width, 2).

    The built-in methods take grey frames too.
    """
    if isinstance(method, str):
        return _dis_flow(first, second, FLOWS[method])
    flow = np.array(method(first.copy(), second.copy()), np.float32, order="C")  # it may write to, or reuse, arrays
    if flow.shape != (*first.shape[:2], 2):
        raise ValueError(f"flow= must return the shape {(*first.shape[:2], 2)}; it gave {flow.shape}.")
    if not (largest := abs(flow).max()) <= _FASTEST:  # Some programs mark unknown motion by a huge number.
        raise ValueError(
            f"flow= must return finite values of at most {_FASTEST} pixels, and gave {largest:g}. "
            "Use 0 where motion is unknown."
        )
    return flow
