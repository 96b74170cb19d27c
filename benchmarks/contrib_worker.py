"""What the benchmarks ask of OpenCV's contrib build, which cannot share an environment with skstp's OpenCV.

Run by the Python in SKSTP_CONTRIB_PYTHON (``pip install opencv-contrib-python-headless``) as
``contrib_worker.py JOB INPUT.npz RESULT.npz``.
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


def csrt(frames, given):
    """Return the boxes of each object from its first given one on, and the seconds that all took."""
    frames, boxes = np.ascontiguousarray(frames[..., ::-1]), given.copy()
    start = time.perf_counter()
    for tube in boxes:
        first, tracker = np.flatnonzero(~np.isnan(tube[:, 0]))[0], cv2.TrackerCSRT.create()
        x0, y0, x1, y1 = np.rint(tube[first]).astype(int).tolist()
        tracker.init(frames[first], (x0, y0, max(x1 - x0, 2), max(y1 - y0, 2)))
        for frame in range(first + 1, len(frames)):
            is_found, (x, y, width, height) = tracker.update(frames[frame])
            tube[frame] = (x, y, x + width, y + height) if is_found else tube[frame - 1]
    return {"boxes": boxes.clip(0, frames.shape[2:0:-1] * 2), "seconds": time.perf_counter() - start}


if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    cv2.setNumThreads(1)
    np.savez(target, **{"selective-search": selective_search, "slic": slic, "csrt": csrt}[job](**np.load(source)))
