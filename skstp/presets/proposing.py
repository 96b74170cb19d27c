"""From a video to its tubes in one call."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from sklearn.pipeline import Pipeline

from skstp.io.video import open_video
from skstp.presets.loading import load_pipeline
from skstp.tubes import Tubes


def propose(
    video: Any,
    n_proposals: int = 100,
    preset: Any = "default",
    random_state: Any = 0,
    n_jobs: int | None = None,
    *,
    split_shots: bool | None = None,
    start: int = 0,
    stop: int | None = None,
    stride: int = 1,
) -> Tubes:
    """Return the tubes of a video."""
    pipe = deepcopy(preset) if isinstance(preset, Pipeline) else load_pipeline(preset)
    pipe.set_params(propose__n_proposals=n_proposals, propose__random_state=random_state)
    pipe.set_params(**{name: n_jobs for name in pipe.get_params() if name.endswith("__n_jobs")})
    return pipe.predict([open_video(video, start=start, stop=stop, stride=stride)])[0]


def propose_shots(video: Any, *args: Any, **options: Any) -> Iterator[Tubes]:
    """Yield the tubes of each shot."""
    yield propose(video, *args, **options)
