"""What the benchmarks ask of OpenCV's contrib build, which cannot share an environment with skstp's OpenCV.

Run by the Python in SKSTP_CONTRIB_PYTHON (``pip install opencv-contrib-python-headless``) as
``contrib_worker.py JOB FRAMES.npy RESULT.npz``.
"""

import sys
import time

import cv2
import numpy as np


def selective_search(frames):
    """Return each frame's best 1000 boxes, by the "fast" setting."""
    found = {}
    for index, frame in enumerate(frames):
        search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
        search.setBaseImage(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        search.switchToSelectiveSearchFast()
        rectangles = search.process()[:1000]
        found[str(index)] = np.hstack([rectangles[:, :2], rectangles[:, :2] + rectangles[:, 2:]])
    return found


def slic(frames):
    """Return about 1000 superpixels of each frame after five iterations, and the seconds that all took."""
    labels, start = [], time.perf_counter()
    for frame in frames:
        size = round((frame[..., 0].size / 1000) ** 0.5)
        superpixels = cv2.ximgproc.createSuperpixelSLIC(cv2.cvtColor(frame, cv2.COLOR_RGB2Lab), cv2.ximgproc.SLIC, size)
        superpixels.iterate(5)
        superpixels.enforceLabelConnectivity()
        labels.append(superpixels.getLabels())
    return {"labels": labels, "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    cv2.setNumThreads(1)
    np.savez(target, **{"selective-search": selective_search, "slic": slic}[job](np.load(source)))
