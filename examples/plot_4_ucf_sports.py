"""
Cross-validate on UCF Sports
============================

The protocol of Oneata et al.: fit on five videos of each class, and score the others. Give the dataset's folder as the
argument. Without one, the script runs on generated clips, which it writes in the dataset's layout.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from PIL import Image
from sklearn.model_selection import cross_validate

import skstp
from skstp.datasets import load_ucf_sports, make_moving_objects
from skstp.metrics import make_bao_scorer, make_corloc_scorer


def write_stand_in(root):
    names = [f"{action}/{number:03}" for action in ("Diving-Side", "Run-Side") for number in range(1, 8)]
    clips = make_moving_objects(len(names), n_frames=4, frame_shape=(60, 80), random_state=0)
    for name, video, tubes in zip(names, clips.videos, clips.tubes, strict=True):
        (root / name / "gt").mkdir(parents=True)
        for number, (frame, (x0, y0, x1, y1)) in enumerate(zip(video, tubes.boxes[0], strict=True)):
            Image.fromarray(frame).save(root / name / f"{number}.jpg")
            (root / name / "gt" / f"{number}.jpg.txt").write_text(f"{x0}\t{y0}\t{x1 - x0}\t{y1 - y0}\taction")
    return names


counts = [1, 10, 100, 1000]
measures = {"mBAO": make_bao_scorer, "CorLoc": make_corloc_scorer}
scoring = {f"{name}@{count}": make_scorer(count) for name, make_scorer in measures.items() for count in counts}

with TemporaryDirectory() as folder:
    data = load_ucf_sports(sys.argv[1]) if sys.argv[1:] else load_ucf_sports(folder, names=write_stand_in(Path(folder)))
    pipe = skstp.load_pipeline("paper")
    scores = cross_validate(pipe, data.videos, data.tubes, cv=data.splits["paper"], scoring=scoring)

_, ax = plt.subplots()
for name in measures:
    ax.semilogx(counts, [scores[f"test_{name}@{count}"].mean() for count in counts], marker="o", label=name)
ax.set(xlabel="number of proposals", ylim=(0, 1.02))
ax.legend()
plt.show()
