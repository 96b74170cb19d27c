"""The motion criterion: each pixel's flow, binned by speed and direction."""

import numpy as np

from skstp.pixels.camera import camera_flow, fit_camera

N_SPEEDS, N_DIRECTIONS = 4, 8
STILL = N_SPEEDS * N_DIRECTIONS  # the last bin
_STILL_SPEED = 0.25  # pixels a frame. Below it the direction of the flow is noise, which has the highest entropy


def motion_bins(flow: np.ndarray, compensate_camera: bool) -> np.ndarray:
    """Return each pixel's bin: 4 equal ranges of speed up to the frame's greatest, by 8 directions.

    With ``compensate_camera`` the flow is relative to the scene, and what hardly moves falls in the bin `STILL`.
    """
    if compensate_camera:
        flow = flow - camera_flow(fit_camera(flow), flow.shape[:2])
    dx, dy = np.moveaxis(flow, -1, 0)
    speed = np.hypot(dx, dy)
    speed_bin = np.minimum(N_SPEEDS * speed / (speed.max() or 1), N_SPEEDS - 1).astype(np.uint8)
    # Sectors are centred on the axes, so that plain sideways motion does not straddle two.
    sector = np.rint(np.arctan2(dy, dx) * (N_DIRECTIONS / (2 * np.pi))).astype(int) % N_DIRECTIONS
    bins = speed_bin * N_DIRECTIONS + sector
    return np.where(speed < _STILL_SPEED, STILL, bins) if compensate_camera else bins
