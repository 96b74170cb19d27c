"""`SupervoxelSegmenter`: from videos to hierarchies."""

import os
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from skstp.hierarchy import Hierarchy, Tree, truth_of
from skstp.io.video import Video, check_videos, shrunk_shape
from skstp.pixels.analysis import analyse
from skstp.pixels.cells import find_cells
from skstp.pixels.flow import FLOWS, FlowFunction
from skstp.pixels.frame import FrameFunction, PixelSettings
from skstp.runtime.estimator import (
    BOOLEAN,
    CALLABLE,
    N_JOBS,
    PATH,
    Rule,
    VideoEstimator,
    as_tuple,
    integer,
    number,
    one_of,
    one_or_several,
)
from skstp.runtime.threads import map_videos, thread_map
from skstp.superpixels import Superpixels
from skstp.supervoxels.balanced import balanced_graph
from skstp.supervoxels.fragments import cluster_cells
from skstp.supervoxels.graph import Weights, paper_graph
from skstp.supervoxels.linkage import cluster

_N_SUPERPIXELS = 1000
AVERAGE_LINKAGE_ONLY = "backward_flow", "alpha_2hop", "alpha_col_t", "alpha_flow_t", "alpha_dis"


class SupervoxelSegmenter(VideoEstimator):
    """Turn each video into a `Hierarchy` of supervoxels, by section 3 of Oneata et al. [1]_.

    The step learns nothing, so `transform` needs no `fit`. A parameter that is set but does nothing beside the
    others gives a warning.

    Parameters
    ----------
    linkage : {"average", "balanced"} or a tuple of them, default "average"
        ``"average"`` is the paper's: objects stay whole, and most other supervoxels are very large or very small.
        ``"balanced"`` gives supervoxels of similar size, and the better over-segmentation. It does not use
        ``backward_flow``, ``alpha_2hop``, ``alpha_col_t``, ``alpha_flow_t`` or ``alpha_dis``. Of several linkages,
        all feed proposals, and the first gives `Hierarchy.labels` and the slice.
    resolution : int or None, default 360
        Superpixels are found on frames of at most this many pixels on their longer side, or at full size for None.
        Larger values give finer outlines, and the time grows with the area. Try 200 to 640. Results come back at the
        input's size.
    detail_resolution : int or None, default 360
        The same for `ForegroundTracker`, `TemplateTracker` and `skstp.follow`, which work on single pixels too. Larger
        values keep smaller objects. If it is None or less than ``resolution``, they work at that. Try 300 to 960.
    n_superpixels : int or "auto", default "auto"
        About how many superpixels SLIC finds in a frame. More follow outlines better, and slow every later step.
        Try 300 to 2000. ``"auto"`` is 1000, except for ``linkage="balanced"`` alone, which then takes 5400 tiny cells
        that need not be connected, for the best over-segmentation. It compares only their means, so ``compactness``,
        ``edges``, ``geodesic`` and all the alphas play no part in it.
    compactness : float, default 10.0
        SLIC's balance of colour and distance. Higher values give squarer superpixels, and lower ones follow colour
        more closely. Search 1 to 40 on a log scale.
    superpixels : "slic" or callable, default "slic"
        A callable maps an RGB frame at the working resolution to integer labels (height, width). It takes the place
        of ``n_superpixels`` and ``compactness``.
    flow : {"dis-fast", "dis", "dis-fine"} or callable, default "dis-fast"
        The optical flow: OpenCV's DIS, from the quickest setting to the most detailed. A callable maps two RGB frames
        to the motion ``dx, dy`` of the first one's pixels, (height, width, 2).
    edges : "gradient" or callable, default "gradient"
        The image edges of equation 1: by default, the colour gradient. A callable maps an RGB frame to edge strengths
        in 0..1, (height, width).
    backward_flow : bool, default False
        If true, temporal matches are confirmed by a backward flow, as in the paper, which doubles the flow's time.
        If false, they are confirmed by the forward flow reversed.
    geodesic : bool, default False
        If true, d_mb and d_edge are geodesic distances, as in the paper. If false, they are means along the border,
        which is quicker.
    alpha_mu, alpha_col, alpha_flow, alpha_mb : float, default 3.0
        The weights in equation 1 of mean colour, colour histogram, flow histogram and motion boundary. A higher weight
        keeps neighbours that differ in that cue apart for longer, and 0 ignores the cue. Each cue is near 1 between
        superpixels that clearly differ in it. Search 0.1 to 10 on a log scale.
    alpha_edge : float, default 0.3
        The weight in equation 1 of the image edge. It acts like the four above, over the same range.
    alpha_2hop : float or None, default None
        The constant cost of a second-order edge (equation 2), which joins superpixels across a thin occluder. Lower
        values let more of them in, and None leaves them out, which is quicker. Search 0.1 to 10 on a log scale.
    alpha_mu_t, alpha_col_t : float, default 0.3
        The weights in equation 3 of mean colour and colour histogram between frames. Higher values merge across frames
        later, and so give shorter supervoxels. Search 0.1 to 10 on a log scale.
    alpha_flow_t : float, default 3.0
        The weight in equation 3 of the flow histogram. It acts like the two above, over the same range.
    alpha_dis : float, "auto" or None, default 6.0
        The average linkage's cost for each frame in which two clusters are apart (equation 5). Higher values delay
        merges of clusters that touch only briefly. Try half to all of the sum of the weights in equation 1. ``"auto"``
        takes the highest merge cost of a preliminary run, which doubles the clustering's time. None turns it off.
    max_frames : int or None, default 3000
        Longer videos are refused, since a hierarchy is held whole. None lifts the limit. `skstp.propose_shots` takes
        any length.
    memory : path or None, default None
        A folder in which to cache the pixel work, by the video's content. The weights do not enter into it, so set it
        when searching them.
    n_jobs : int or None, default None
        Threads, over videos and frames. None is 1, and -1 is all cores. The result does not depend on it.

    References
    ----------
    .. [1] D. Oneata, J. Revaud, J. Verbeek and C. Schmid, "Spatio-temporal object detection proposals", ECCV 2014.

    Examples
    --------
    >>> from skstp.datasets import make_moving_objects
    >>> video = make_moving_objects(random_state=0).videos[0]
    >>> hierarchy = SupervoxelSegmenter(linkage="balanced").fit_transform([video])[0]
    >>> int(hierarchy.labels(200).max()) + 1
    200
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "linkage": one_or_several(one_of("average", "balanced")),
        "resolution": integer(16) | one_of(None),
        "detail_resolution": integer(16) | one_of(None),
        "n_superpixels": integer(1, 20_000) | one_of("auto"),
        "compactness": number(0.01),
        "superpixels": one_of("slic") | CALLABLE,
        "flow": one_of(*FLOWS) | CALLABLE,
        "edges": one_of("gradient") | CALLABLE,
        "backward_flow": BOOLEAN,
        "geodesic": BOOLEAN,
        **dict.fromkeys(Weights._fields, number(0)),
        "alpha_2hop": number(0) | one_of(None),
        "alpha_dis": number(0) | one_of("auto", None),
        "max_frames": integer(1) | one_of(None),
        "memory": PATH | one_of(None),
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        *,
        linkage: str | tuple[str, ...] = "average",
        resolution: int | None = 360,
        detail_resolution: int | None = 360,
        n_superpixels: int | str = "auto",
        compactness: float = 10.0,
        superpixels: str | FrameFunction = "slic",
        flow: str | FlowFunction = "dis-fast",
        edges: str | FrameFunction = "gradient",
        backward_flow: bool = False,
        geodesic: bool = False,
        alpha_mu: float = 3.0,
        alpha_col: float = 3.0,
        alpha_flow: float = 3.0,
        alpha_mb: float = 3.0,
        alpha_edge: float = 0.3,
        alpha_2hop: float | None = None,
        alpha_mu_t: float = 0.3,
        alpha_col_t: float = 0.3,
        alpha_flow_t: float = 3.0,
        alpha_dis: float | str | None = 6.0,
        max_frames: int | None = 3000,
        memory: str | os.PathLike[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.linkage = linkage
        self.resolution = resolution
        self.detail_resolution = detail_resolution
        self.n_superpixels = n_superpixels
        self.compactness = compactness
        self.superpixels = superpixels
        self.flow = flow
        self.edges = edges
        self.backward_flow = backward_flow
        self.geodesic = geodesic
        self.alpha_mu = alpha_mu
        self.alpha_col = alpha_col
        self.alpha_flow = alpha_flow
        self.alpha_mb = alpha_mb
        self.alpha_edge = alpha_edge
        self.alpha_2hop = alpha_2hop
        self.alpha_mu_t = alpha_mu_t
        self.alpha_col_t = alpha_col_t
        self.alpha_flow_t = alpha_flow_t
        self.alpha_dis = alpha_dis
        self.max_frames = max_frames
        self.memory = memory
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and the videos. There is nothing to learn."""
        self._check_parameters()
        check_videos(X)
        return self

    def transform(self, X: Any) -> list[Hierarchy]:
        """Return the `Hierarchy` of each video: a file, a folder of frames, or an array."""
        self._check_parameters()
        return map_videos(self._segment, check_videos(X), self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the hierarchy score of section 5.2: the best precision × recall of any node, averaged over frames.

        With ``sample_weight``, each annotated frame has the weight of its video.
        """
        from skstp.metrics import hierarchy_score  # the metrics build on the estimators' records

        hierarchies = self.transform(X)
        if sample_weight is None:
            return hierarchy_score(y, hierarchies)
        truths, weights = truth_of(hierarchies, y), np.asarray(sample_weight, float)
        if weights.shape != (len(truths),) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"sample_weight must have a number of at least 0 for each of the {len(truths)} videos.")
        weights = weights * [truth.present.sum() for truth in truths]
        if not (counted := np.flatnonzero(weights)).size:
            raise ValueError("sample_weight is 0 for every annotated video. Give at least one a positive weight.")
        scores = [hierarchy_score([truths[index]], [hierarchies[index]]) for index in counted]
        return float(np.average(scores, weights=weights[counted]))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if callable(self.superpixels):
            self._warn_unused(["n_superpixels", "compactness"], "a callable for superpixels")
        if self._uses_cells():
            mode = f"linkage={self.linkage!r} and n_superpixels='auto'"
            self._warn_unused(["compactness", "backward_flow", *Weights._fields, "alpha_dis"], mode)
            self._warn_unused(["edges", "geodesic"], f"{mode}, except on the features of later steps")
        elif "average" not in as_tuple(self.linkage):
            self._warn_unused(AVERAGE_LINKAGE_ONLY, f"linkage={self.linkage!r}")

    def _uses_cells(self) -> bool:
        return (as_tuple(self.linkage), self.n_superpixels, self.superpixels) == (("balanced",), "auto", "slic")

    def _pixel_settings(self) -> PixelSettings:
        shared = {name: getattr(self, name) for name in PixelSettings._fields if name != "second_order"}
        if self.n_superpixels == "auto":
            shared["n_superpixels"] = _N_SUPERPIXELS
        return PixelSettings(**shared, second_order=self.alpha_2hop is not None)

    def _segment(self, video: Video, n_jobs: int) -> Hierarchy:
        if not self._uses_cells():
            return self._link(self._leaves(video, n_jobs), n_jobs)
        settings = self._pixel_settings()
        superpixels, cells = find_cells(video, settings, self.memory, self.max_frames, n_jobs)
        return self._hierarchy(video, superpixels, cluster_cells(superpixels, cells), pixel_settings=settings)

    def _leaves(self, video: Video, n_jobs: int) -> Hierarchy:
        """Do the pixel work, and return the superpixels as the children of one root."""
        superpixels, analysis = analyse(video, self._pixel_settings(), self.memory, self.max_frames, n_jobs)
        count = len(superpixels)
        tree = Tree(np.full(count + 1, count, np.int32), np.append(np.zeros(count), 1))
        return self._hierarchy(video, superpixels, tree, analysis=analysis)

    def _link(self, leaves: Hierarchy, n_jobs: int) -> Hierarchy:
        alphas, frames = Weights(*(getattr(self, name) for name in Weights._fields)), leaves.superpixels.frames

        def link(linkage: str) -> Tree:
            assert leaves.analysis is not None
            if linkage == "balanced":
                return cluster(balanced_graph(leaves.analysis, alphas), frames)
            return cluster(paper_graph(leaves.analysis, alphas), frames, self.alpha_dis)

        first, *others = thread_map(link, as_tuple(self.linkage), n_jobs)
        return replace(leaves, **first._asdict(), other_trees=tuple(others))

    def _hierarchy(self, video: Video, superpixels: Superpixels, tree: Tree, **fields: Any) -> Hierarchy:
        memory = None if self.memory is None else os.fspath(self.memory)
        detail_shape = shrunk_shape(superpixels.frame_shape, self._pixel_settings().detail_side)
        return Hierarchy(superpixels, *tree, video=video, memory=memory, detail_shape=detail_shape, **fields)
