"""All that following needs of a stretch of video."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from skstp.proposals.objectness_map import ObjectnessMap
from skstp.proposals.scene import Scene
from skstp.proposals.tracking import Links, Work, grade, new_work, tracking_links
from skstp.superpixels import Superpixels


@dataclass(frozen=True, eq=False, repr=False)
class Footage:
    """Consecutive frames of one shot.

    Attributes
    ----------
    frames : uint8 array of shape (n_frames, height, width, 3)
        In RGB, at the size of the superpixels' maps.
    superpixels : Superpixels
    scene : Scene
    own_flow : array of shape (n_superpixels, 2)
        The flow without the camera's.
    objectness : array of shape (n_superpixels,)
    """

    frames: np.ndarray
    superpixels: Superpixels
    scene: Scene
    own_flow: np.ndarray
    objectness: np.ndarray

    @classmethod
    def of(cls, objectness: ObjectnessMap) -> Self:
        """Return the footage of a video that a pipeline has described."""
        hierarchy = objectness.hierarchy
        if (video := hierarchy.shrunk_video or hierarchy.video) is None:
            raise ValueError(f"Following needs the frames of {hierarchy.name}. Read its hierarchy with video=.")
        size = hierarchy.superpixels.maps.shape[:0:-1]
        frames = np.array([cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in video.frames()])
        return cls(frames, hierarchy.superpixels, objectness.scene, objectness.statistics.own_flow, objectness.values)

    @cached_property
    def links(self) -> list[Links]:
        """The links of each superpixel within its frame, to the frame before, and to the frame after."""
        return tracking_links(self.scene, 1)

    @cached_property
    def work(self) -> Work:
        return new_work(self.scene, self.links[0], grade(self.objectness))

    def within(self, frame: int) -> slice:
        """Return the superpixels of a frame."""
        return slice(*self.scene.offsets[frame : frame + 2])
