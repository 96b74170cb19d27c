"""
Bring your own optical flow
===========================

``flow=`` takes any function of two RGB frames, so a network such as RAFT fits where Farnebäck's method is here.
"""

import cv2
import matplotlib.pyplot as plt

from skstp import SupervoxelSegmenter
from skstp.datasets import make_moving_objects
from skstp.metrics import hierarchy_score
from skstp.plot import plot_supervoxels


def farneback(first, second):
    """Return the motion dx, dy of each pixel of the first frame, of shape (height, width, 2)."""
    first, second = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in (first, second))
    return cv2.calcOpticalFlowFarneback(
        first, second, None, pyr_scale=0.5, levels=3, winsize=9, iterations=3, poly_n=5, poly_sigma=1.1, flags=0
    )


data = make_moving_objects(1, n_objects=2, random_state=0)
for name, flow in {"DIS": "dis", "Farnebäck": farneback}.items():
    hierarchies = SupervoxelSegmenter(n_superpixels=200, flow=flow).transform(data.videos)
    print(f"{name}: hierarchy score {hierarchy_score(data.tubes, hierarchies):.2f}")

plot_supervoxels(hierarchies[0], n_supervoxels=20)
plt.show()
