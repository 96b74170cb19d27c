"""Which tubes and frames of a video ``skstp export`` takes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from skstp.cli.console import say

if TYPE_CHECKING:
    from skstp.tubes import Tubes

AUTO = "auto"


def parse_ids(text: str) -> list[range] | str:
    """Return the spans of ids in ``3,7,10-12``, or ``"auto"``."""
    if text.strip().lower() == AUTO:
        return AUTO
    matches = [re.fullmatch(r"(\d{1,16})(?:-(\d{1,16}))?", part) for part in text.replace(",", " ").split()]
    spans = [range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0) for match in matches]
    if not spans or not all(spans):
        raise typer.BadParameter("give ids as in 3,7,10-12, or auto")
    return spans


def _thinned(shot: "Tubes", first: int, stride: int) -> "Tubes":
    """Return a shot on every ``stride``-th of its observed frames, from their ``first`` on."""
    import numpy as np

    if stride == 1 or shot.observed.all():
        return shot[:, first::stride]
    observed = np.zeros(shot.n_frames, bool)
    observed[np.flatnonzero(shot.observed)[first::stride]] = True
    return replace(shot, boxes=np.where(observed[:, None], shot.boxes, np.nan), observed=observed)


@dataclass(frozen=True)
class Selection:
    """The values of ``--tubes``, ``--min-score``, ``--name`` and ``--stride``."""

    ids: list[range] | str | None
    min_score: float | None
    name: str | None
    stride: int

    def _is_chosen(self, shot: "Tubes") -> Any:
        import numpy as np

        if self.ids is None or isinstance(self.ids, str):
            chosen = shot.primary | (self.ids is None)
        else:
            chosen = np.any([(span.start <= shot.ids) & (shot.ids < span.stop) for span in self.ids], axis=0)
        return chosen if self.min_score is None else chosen & ~(shot.scores < np.float32(self.min_score))

    def apply(self, shots: Iterable["Tubes"], path: Path) -> Iterator["Tubes"]:
        """Yield what is chosen of each shot. After the last, refuse a choice that the tubes could not answer."""
        import numpy as np

        ids: set[int] = set()
        has_scores = has_primary = False
        n_observed = 0
        for shot in shots:
            ids.update(shot.ids.tolist())
            has_scores |= not np.isnan(shot.scores).all()
            has_primary |= bool(shot.primary.any())
            chosen = _thinned(shot[self._is_chosen(shot)], -n_observed % self.stride, self.stride)
            n_observed += int(shot.observed.sum())
            if self.name:
                chosen = chosen.rename([name or self.name for name in chosen.names or [""] * len(chosen)])
            if chosen.n_frames:
                yield chosen
        for span in self.ids if isinstance(self.ids, list) else ():
            if not any(tube_id in span for tube_id in ids):
                raise ValueError(f"{path} has no tube with the id {span.start}. Check --tubes against its page.")
        if ids and self.min_score is not None and not has_scores:
            raise ValueError(f"The tubes of {path} have no scores, so --min-score cannot choose. Leave it out.")
        if ids and self.ids == AUTO and not has_primary:
            say(f"warning: {path} marks no tube as the one of an object, so --tubes auto takes none")
