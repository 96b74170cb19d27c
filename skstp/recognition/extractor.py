"""`TubeFeatureExtractor`: from tubes to a table with a row for each."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np

from skstp.io.resuming import PausedDecoders
from skstp.io.video import Video, open_video
from skstp.pixels.flow import FLOWS, FlowFunction
from skstp.recognition import boxes, patches
from skstp.runtime import estimator as rules
from skstp.runtime.threads import map_videos
from skstp.tubes import Tubes

_COLUMNS = {
    "shape": boxes.SHAPE + patches.COLUMNS["shape"],
    "motion": boxes.MOTION,
    "flow": patches.COLUMNS["flow"],
    "colour": patches.COLUMNS["colour"],
}


def _place(tubes: Tubes) -> tuple[str, int]:
    return getattr(tubes.video, "name", ""), tubes.start


class TubeFeatureExtractor(rules.VideoEstimator, auto_wrap_output_keys=("transform",)):
    """Describe each tube by its shape, motion and colour, so that a classifier can learn actions or classes.

    X is a list of `Tubes`, and the table has a row for each tube of each entry, in order. The features are finite, and
    do not depend on the video's resolution or on the other tubes. The step learns nothing, so it needs no `fit`.

    Parameters
    ----------
    features : str or tuple of str, default ("shape", "motion", "flow", "colour")
        The groups of columns, in this order. "shape" has the proportions of the boxes and how the mask fills them, and
        "motion" the path of the boxes. "flow" has the motion within the tube, and "colour" its colour; these two read
        ``tubes.video``. Leave out "colour" for actions, and keep it for classes of objects.
    resolution : int, default 320
        For "flow" and "colour": frames are scaled to this many pixels on their longer side. Larger values see more of
        small objects, and the time grows with the area. Try 160 to 640.
    flow : {"dis-fast", "dis", "dis-fine"} or callable, default "dis"
        For "flow": the optical flow, as in `SupervoxelSegmenter`.
    n_jobs : int or None, default None
        The number of videos worked on at once. None is 1, and -1 is all cores. The result does not depend on it.

    Examples
    --------
    >>> falling = Tubes([[0, 0, 10, 10], [0, 5, 10, 15], [0, 10, 10, 20]])
    >>> extractor = TubeFeatureExtractor("motion")
    >>> row = dict(zip(extractor.get_feature_names_out(), extractor.fit_transform([falling])[0].tolist()))
    >>> row["motion_y_velocity"]  # half of its size in each frame
    0.5
    """

    _rules: ClassVar[dict[str, rules.Rule]] = {
        "features": rules.one_or_several(rules.one_of(*_COLUMNS)),
        "resolution": rules.integer(16, 4096),
        "flow": rules.one_of(*FLOWS) | rules.CALLABLE,
        "n_jobs": rules.N_JOBS,
    }

    def __init__(
        self,
        features: str | tuple[str, ...] = ("shape", "motion", "flow", "colour"),
        *,
        resolution: int = 320,
        flow: str | FlowFunction = "dis",
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.resolution = resolution
        self.flow = flow
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Tubes], y: Any = None) -> Self:
        """Check the parameters and X. There is nothing to learn."""
        self._check_tubes(X)
        return self

    def fit_transform(self, X: Iterable[Tubes], y: Any = None) -> np.ndarray:
        """Return `transform` of X, which is read only once and so may be a generator of shots."""
        return self.transform(X)

    def transform(self, X: Iterable[Tubes]) -> np.ndarray:
        """Return the features of the tubes, as float32 (n_tubes, n_features)."""
        tubes = [tube for entry in self._check_tubes(X) for tube in entry]
        # Entries that were indexed from one Tubes have the same handle, and share one pass over its frames.
        rows_by_video = defaultdict(list)
        for row, tube in enumerate(tubes):
            rows_by_video[id(tube.video), tube.n_frames, tube.frame_shape].append(row)
        # The shots of a film come in order, so that each can go on where the decoding of another has ended.
        batches, decoders = sorted(rows_by_video.values(), key=lambda rows: _place(tubes[rows[0]])), PausedDecoders()
        found = map_videos(lambda rows, _: self._describe([tubes[row] for row in rows], decoders), batches, self.n_jobs)
        table = np.empty((len(tubes), len(self._names())), np.float32)
        for rows, values in zip(batches, found, strict=True):
            table[rows] = values
        return table

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each column, which starts with that of its group."""
        self._check_parameters()
        return np.array(self._names(), object)

    def _groups(self) -> list[str]:
        return list(dict.fromkeys(rules.as_tuple(self.features)))

    def _groups_of_pixels(self) -> list[str]:
        return [group for group in self._groups() if group in ("flow", "colour")]

    def _names(self) -> list[str]:
        return [f"{group}_{name}" for group in self._groups() for name in _COLUMNS[group]]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if "flow" not in self._groups():
            unused = ["flow"] if self._groups_of_pixels() else ["flow", "resolution"]
            self._warn_unused(unused, f"features={self.features!r}")

    def _check_tubes(self, X: Any) -> list[Tubes]:
        self._check_parameters()
        if isinstance(X, Tubes):
            raise TypeError("TubeFeatureExtractor takes a list of Tubes, and got a single one. Wrap it in a list.")
        entries = list(X) if isinstance(X, Iterable) and not isinstance(X, str) else [X]
        if not entries:
            raise ValueError("TubeFeatureExtractor got an empty X. Pass at least one Tubes.")
        for index, entry in enumerate(entries):
            if not isinstance(entry, Tubes):
                raise TypeError(
                    f"TubeFeatureExtractor takes a list of Tubes, but X[{index}] is a {type(entry).__name__}. "
                    "Make them with skstp.propose(video), skstp.io.read_tubes(path) or skstp.Tubes(boxes)."
                )
            if len(entry) and entry.video is None and (groups := self._groups_of_pixels()):
                raise ValueError(
                    f"X[{index}] has no video, and the features {groups} need its pixels. Attach it with "
                    "dataclasses.replace(tubes, video=skstp.io.open_video(path)), or set features=('shape', 'motion')."
                )
        return entries

    def _describe(self, tubes: list[Tubes], decoders: PausedDecoders) -> list[np.ndarray]:
        """Return the rows of single tubes that lie on the same frames."""
        groups = self._groups()
        video: Video | None = decoders.resume(open_video(tubes[0].video)) if self._groups_of_pixels() else None
        inside = [group for group in groups if group in patches.COLUMNS]
        rows = []
        for tube, columns in zip(
            tubes, patches.patch_features(tubes, video, inside, self.resolution, self.flow), strict=True
        ):
            columns["shape"] = np.append(boxes.shape_features(tube), columns.get("shape", []))
            columns["motion"] = boxes.motion_features(tube)
            rows.append(np.concatenate([columns[group] for group in groups]))
        return rows
