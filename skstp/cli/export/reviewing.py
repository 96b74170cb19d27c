"""Apply a review, and follow its boxes as the run that it is of saw the video: as finely, and through its cache."""

from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import skstp
from skstp.cli import options
from skstp.cli.export.finding import Result

if TYPE_CHECKING:
    from skstp.review.record import Review
    from skstp.tubes import Tubes

# These are for the machine that ran it. Nor may a folder from elsewhere say where to write, or which networks to load.
_NOT_INHERITED = "__memory", "__model", "__detector", "__device", "__n_jobs"


def _is_drawn_within(review: "Review", crop: list[int]) -> bool:
    """Return whether the middle of every drawn box lies in a crop. The page shows the whole frame."""
    left, top, right, bottom = crop
    boxes = (box for tube in review.tubes for box in tube.boxes.values())
    return all(left < (x0 + x1) / 2 < right and top < (y0 + y1) / 2 < bottom for x0, y0, x1, y1 in boxes)


@dataclass(frozen=True)
class Reviewing:
    """The pipeline that follows drawn boxes, or None if there are none, and the ``--set`` that it was given."""

    pipeline: Any
    settings: list[str] | None

    def apply(self, review: "Review", result: Result, n_jobs: int) -> "Tubes":
        video, pipe = result.video, self.pipeline
        if review.n_boxes:
            run, open_to = result.run_settings(), pipe.get_params().keys() - options.parse_settings(self.settings)
            inherited = [
                f"{name}={value}"
                for name, value in run.get("set", {}).items()
                if name in open_to and not name.endswith(_NOT_INHERITED)
            ]
            pipe = options.configure(deepcopy(pipe), inherited) if inherited else pipe
            if (crop := run.get("crop")) and _is_drawn_within(review, crop):
                video = skstp.io.open_video(video, crop=crop)
        return skstp.review.apply_review(review, result.shots(), video, pipe, n_jobs=n_jobs)
