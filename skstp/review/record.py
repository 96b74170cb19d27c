"""The record of a review. Frames are numbered as in the source, and every span includes its last frame."""

from dataclasses import dataclass, field

FORMAT, VERSION = "skstp-review", 1

type Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class KeptTube:
    """One tube of the reviewed result, and what it is made of.

    Attributes
    ----------
    id : int
    name : str
    parts : tuple of (int, int, int)
        The id of a tube of the results, and the first and last frame to take from it. They follow each other in time.
    boxes : dict of int to (x0, y0, x1, y1)
        The boxes that were drawn, by frame.
    first, last : int or None
        Where it was trimmed. Drawn boxes are not followed past these frames.
    """

    id: int
    name: str = ""
    parts: tuple[tuple[int, int, int], ...] = ()
    boxes: dict[int, Box] = field(default_factory=dict)
    first: int | None = None
    last: int | None = None


@dataclass(frozen=True, repr=False)
class Review:
    """What was decided about one set of results. `read_review` returns one.

    Attributes
    ----------
    results : str
        A digest of the ids and boxes of the tubes that were reviewed.
    tubes : tuple of KeptTube
    shots : tuple of (int, int)
        The first and last frame of each shot in which something was kept or dropped.
    name : str
        What messages call the review.
    """

    results: str
    tubes: tuple[KeptTube, ...]
    shots: tuple[tuple[int, int], ...]
    name: str = "the review"

    @property
    def n_boxes(self) -> int:
        """How many boxes were drawn. If there are any, applying the review takes the video."""
        return sum(len(tube.boxes) for tube in self.tubes)

    def __repr__(self) -> str:
        n_tubes, n_boxes = len(self.tubes), self.n_boxes
        return f"Review({n_tubes} tube{'s' * (n_tubes != 1)} kept, {n_boxes} box{'es' * (n_boxes != 1)} drawn)"
