"""
Tune the nine weights with Optuna
=================================

The objective reports after each video, so poor trials stop early. The study is kept in SQLite, and can be resumed.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import optuna

import skstp
from skstp.datasets import make_moving_objects
from skstp.metrics import make_hierarchy_scorer
from skstp.model_selection import VideoObjective, run_study, weight_space

optuna.logging.set_verbosity(optuna.logging.WARNING)
data = make_moving_objects(5, n_frames=6, n_objects=2, random_state=0)
segmenter = skstp.load_pipeline("paper")["supervoxels"].set_params(n_superpixels=100)
scorer = make_hierarchy_scorer(per_frame=False)
objective = VideoObjective(segmenter, data.videos, data.tubes, weight_space(), scoring=scorer)

with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
    run_study(objective, 10, storage=Path(folder, "study.db"))
    study = run_study(objective, 20, storage=Path(folder, "study.db"))  # ten more
    trials = study.trials
    print({name: round(value, 2) for name, value in study.best_params.items()})

_, ax = plt.subplots()
for trial in trials:
    earned = list(trial.intermediate_values.values())
    pruned = trial.state == optuna.trial.TrialState.PRUNED
    ax.plot(range(1, len(earned) + 1), earned, color="C3" if pruned else "C0", marker="x", markevery=[-1], alpha=0.6)
ax.set(xlabel="videos scored", ylabel="score so far", title="Completed (blue) and pruned (red) trials")
plt.show()
