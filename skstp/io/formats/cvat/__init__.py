"""CVAT for video 1.1: XML with a ``track`` of shapes for each tube."""

from skstp.io.formats.cvat.reader import read
from skstp.io.formats.cvat.writer import write

__all__ = ["read", "write"]
