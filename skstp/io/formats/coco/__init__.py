"""COCO with ``videos`` and a track for each annotation, as in CocoVID and TAO. YouTube-VIS is read too."""

from skstp.io.formats.coco.reader import read
from skstp.io.formats.coco.writer import write

__all__ = ["read", "write"]
