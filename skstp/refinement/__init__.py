"""Outlines at the input's resolution: a network draws them on keyframes, and the flow carries them between."""
