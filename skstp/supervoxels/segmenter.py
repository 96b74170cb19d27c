"""`SupervoxelSegmenter`: from videos to hierarchies."""

import os
from typing import Any, ClassVar, Self

from skstp.hierarchy import Hierarchy, Tree
from skstp.io.video import Video, check_videos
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
from skstp.supervoxels.balanced import balanced_graph
from skstp.supervoxels.fragments import cluster_cells
from skstp.supervoxels.graph import Weights, paper_graph
from skstp.supervoxels.linkage import cluster

_N_SUPERPIXELS = 700


class SupervoxelSegmenter(VideoEstimator):
    """Turn each video into a `Hierarchy` of supervoxels, by section 3 of Oneata et al. [1]_.

    The step learns nothing, so `transform` needs no `fit`.

    Parameters
    ----------
    linkage : {"average", "balanced"} or a tuple of them
        ``"average"`` is the paper's, which leaves a few giants and many crumbs. ``"balanced"`` gives supervoxels
        of similar size, and the better over-segmentation. Of several, all feed proposals and the first the rest.
    resolution : int or None
        Frames are scaled down to at most this many pixels on their longer side. Results come back at the input's size.
    n_superpixels : int or "auto"
        About how many superpixels SLIC finds in a frame. ``"auto"`` is 700, except for ``linkage="balanced"`` alone.
        That then takes 5400 tiny cells, which need not be connected, for the best over-segmentation. It compares
        only their means, so ``compactness``, ``edges``, ``geodesic``, ``backward_flow`` and the alphas play no part.
    compactness : float
        SLIC's trade between colour (low) and regular shapes (high).
    superpixels : "slic" or callable
        A callable maps an RGB frame at the working resolution to integer labels (height, width).
    flow : {"dis-fast", "dis", "dis-fine"} or callable
        A callable maps two RGB frames to the motion ``dx, dy`` of the first one's pixels, (height, width, 2).
    edges : "gradient" or callable
        A callable maps an RGB frame to edge strengths in 0..1, (height, width).
    backward_flow : bool
        Whether temporal matches are confirmed by a backward flow, as in the paper, or by the forward one reversed.
    geodesic : bool
        Whether d_mb and d_edge are geodesic distances, as in the paper, or means along the border, which is quicker.
    alpha_mu, alpha_col, alpha_flow, alpha_mb, alpha_edge : float
        The weights in equation 1 of mean colour, colour histogram, flow histogram, motion boundary and image edge.
        Each cue is near 1 between superpixels that clearly differ in it.
    alpha_2hop : float or None
        The constant of equation 2. None leaves out the second-order edges.
    alpha_mu_t, alpha_col_t, alpha_flow_t : float
        The weights of temporal edges, in equation 3.
    alpha_dis : float, "auto" or None
        The average linkage's penalty for frames in which two clusters are apart (equation 5). ``"auto"`` takes
        the hardest merge of a preliminary run, and None turns it off.
    max_frames : int or None
        Longer videos are refused, since a hierarchy is held whole. `skstp.propose_shots` takes any length.
    memory : path or None
        A folder in which to cache the pixel work, by the video's content. The weights do not enter into it.
    n_jobs : int or None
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
        n_superpixels: int | str = "auto",
        compactness: float = 10.0,
        superpixels: str | FrameFunction = "slic",
        flow: str | FlowFunction = "dis",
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

    def score(self, X: Any, y: Any) -> float:
        """Return the hierarchy score of section 5.2: the best precision × recall of any node, averaged over frames."""
        from skstp.metrics import hierarchy_score  # the metrics build on the estimators' records

        return hierarchy_score(y, self.transform(X))

    def _pixel_settings(self) -> PixelSettings:
        shared = {name: getattr(self, name) for name in PixelSettings._fields if name != "second_order"}
        if self.n_superpixels == "auto":
            shared["n_superpixels"] = _N_SUPERPIXELS
        return PixelSettings(**shared, second_order=self.alpha_2hop is not None)

    def _segment(self, video: Video, n_jobs: int) -> Hierarchy:
        memory = None if self.memory is None else os.fspath(self.memory)
        settings = self._pixel_settings()
        if (as_tuple(self.linkage), self.n_superpixels, self.superpixels) == (("balanced",), "auto", "slic"):
            superpixels, cells = find_cells(video, settings, memory, self.max_frames, n_jobs)
            tree = cluster_cells(superpixels, cells)
            return Hierarchy(superpixels, *tree, video=video, memory=memory, pixel_settings=settings)

        superpixels, analysis = analyse(video, settings, memory, self.max_frames, n_jobs)
        alphas = Weights(*(getattr(self, name) for name in Weights._fields))

        def link(linkage: str) -> Tree:
            if linkage == "balanced":
                return cluster(balanced_graph(analysis, alphas), superpixels.frames)
            return cluster(paper_graph(analysis, alphas), superpixels.frames, self.alpha_dis)

        first, *others = thread_map(link, as_tuple(self.linkage), n_jobs)
        return Hierarchy(superpixels, *first, video=video, other_trees=tuple(others), analysis=analysis, memory=memory)
