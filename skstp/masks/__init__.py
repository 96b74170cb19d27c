"""The masks of tubes, which are drawn a frame at a time and only when asked for."""

from skstp.masks.lazy import SuperpixelMask, TubeMask

__all__ = ["SuperpixelMask", "TubeMask"]
