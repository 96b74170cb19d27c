"""
Search a grid
=============

``GridSearchCV`` splits by video. With ``memory=``, flow and superpixels are computed once for the whole search.
"""

from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV

import skstp
from skstp.datasets import make_moving_objects
from skstp.metrics import make_bao_scorer

data = make_moving_objects(4, n_frames=8, n_objects=2, random_state=0)
counts = [5, 20, 80, 320]
scoring = {f"{count} proposals": make_bao_scorer(count) for count in (10, 100)}

with TemporaryDirectory() as cache:
    pipe = skstp.load_pipeline("paper")
    pipe.set_params(supervoxels__n_superpixels=150, supervoxels__memory=cache, propose__n_proposals=100)
    search = GridSearchCV(pipe, {"pairs__n_supervoxels": counts}, scoring=scoring, refit="100 proposals", cv=2)
    search.fit(data.videos, data.tubes)
print(search.best_params_)

_, ax = plt.subplots()
for name in scoring:
    ax.semilogx(counts, search.cv_results_[f"mean_test_{name}"], marker="o", label=name)
ax.set(xlabel="supervoxels", ylabel="mBAO of held-out clips")
ax.legend()
plt.show()
