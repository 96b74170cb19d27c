"""YOLO: a text file for each frame, with a line for each object: its class, then a box or a polygon in shares."""

from skstp.io.formats.yolo.reader import read
from skstp.io.formats.yolo.writer import is_version_1, keep_images, write, write_dataset

__all__ = ["is_version_1", "keep_images", "read", "write", "write_dataset"]
