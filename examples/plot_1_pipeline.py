"""
Fit a pipeline
==============

Learn from three labelled clips, and look for the objects of a fourth.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import Pipeline

from skstp import MergeClassifier, PairFeatureExtractor, RandomPrimProposer, SupervoxelSegmenter
from skstp.datasets import make_moving_objects
from skstp.metrics import average_overlap, bao
from skstp.plot import plot_tubes

data = make_moving_objects(4, n_objects=2, random_state=0)
pipe = Pipeline(
    [
        ("supervoxels", SupervoxelSegmenter(n_superpixels=150)),
        ("pairs", PairFeatureExtractor()),
        ("merge", MergeClassifier()),
        ("propose", RandomPrimProposer(n_proposals=100, random_state=0)),
    ]
)
pipe.fit(data.videos[:3], data.tubes[:3])
(tubes,) = pipe.predict(data.videos[3:])
truth = data.tubes[3]
print("Best average overlap of each object:", bao(truth, tubes).round(2))

# %%
# The proposal that comes closest to each object.
plot_tubes(tubes[average_overlap(truth, tubes).argmax(axis=1)], truth=truth)
plt.show()
