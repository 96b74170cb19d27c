"""YOLO: a text file for each frame, with a line for each object: its class, then a box or a polygon in shares."""

from skstp.io.formats.yolo.reader import read
from skstp.io.formats.yolo.writer import keep_images, looks_written, write, write_dataset

__all__ = ["keep_images", "looks_written", "read", "write", "write_dataset"]
