"""YOLO: a text file for each frame, with a line ``class cx cy width height`` for each box, as shares of the frame."""

from skstp.io.formats.yolo.reader import read
from skstp.io.formats.yolo.writer import keep_images, looks_written, write

__all__ = ["keep_images", "looks_written", "read", "write"]
