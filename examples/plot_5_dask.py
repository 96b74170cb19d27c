"""
Search on a Dask cluster
========================

The search is unchanged: joblib sends its fits to the cluster. Workers get the paths of the videos, so on several
machines the videos and the cache must be on storage that all of them see under one path.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import matplotlib.pyplot as plt
from distributed import Client, LocalCluster
from sklearn.model_selection import RandomizedSearchCV

import skstp
from skstp.datasets import make_moving_objects, save_davis
from skstp.model_selection import weight_space

with (
    TemporaryDirectory() as shared,
    # Workers in this process let the example run anywhere. For a real cluster: Client("tcp://scheduler:8786").
    LocalCluster(
        n_workers=2, threads_per_worker=1, processes=False, host="tcp://127.0.0.1", dashboard_address=None
    ) as cluster,
    Client(cluster),
    joblib.parallel_config(backend="dask"),
):
    data = save_davis(make_moving_objects(4, n_frames=6, n_objects=2, random_state=0), Path(shared, "clips"))
    pipe = skstp.load_pipeline("paper").set_params(
        supervoxels__n_superpixels=100, supervoxels__memory=shared, pairs__n_supervoxels=30, propose__n_proposals=10
    )
    search = RandomizedSearchCV(pipe, weight_space(step="supervoxels"), n_iter=6, cv=2, n_jobs=-1, random_state=0)
    search.fit(data.videos, data.tubes)

_, ax = plt.subplots()
ax.bar(range(6), search.cv_results_["mean_test_score"])
ax.set(xlabel="trial", ylabel="mBAO of held-out clips")
plt.show()
