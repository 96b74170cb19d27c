"""
Learn actions from tubes
========================

`TubeFeatureExtractor` makes a table of the actors' tubes in J-HMDB, and a logistic regression learns their actions.
Clips that were cut from one video stay in one fold. Give the dataset's folder as the argument, or keep it in
``$SKSTP_DATA/jhmdb``. Without it, the script learns to tell generated objects apart.
"""

import os
import sys
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ConfusionMatrixDisplay, accuracy_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skstp import TubeFeatureExtractor
from skstp.datasets import load_jhmdb, make_moving_objects

root = Path(sys.argv[1] if sys.argv[1:] else Path(os.environ.get("SKSTP_DATA", ""), "jhmdb"))
if sys.argv[1:] or root.is_dir():
    data, features = load_jhmdb(root), ("shape", "motion", "flow")
else:
    data, features = make_moving_objects(40, n_frames=4, random_state=0), ("shape", "colour")

# The extractor learns nothing, so one table serves every fold.
table = TubeFeatureExtractor(features, resolution=160).fit_transform(data.tubes)
classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
folds = GroupKFold(5, shuffle=True, random_state=0)
predicted = cross_val_predict(classifier, table, data.classes, groups=data.groups, cv=folds)

_, ax = plt.subplots(figsize=(8, 7), layout="constrained")
ConfusionMatrixDisplay.from_predictions(data.classes, predicted, xticks_rotation="vertical", ax=ax)
ax.set_title(f"accuracy {accuracy_score(data.classes, predicted):.2f}; chance {1 / len(set(data.classes)):.2f}")
print(ax.get_title())
plt.show()
