"""ZIP archives of NumPy arrays."""

from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from skstp.masks.store import Arrays


def new_archive(path: Path) -> ZipFile:
    """Start a ZIP archive at the quickest compression, which label maps need no more than."""
    return ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1)


def write_arrays(archive: ZipFile, arrays: Arrays, folder: str = "") -> None:
    """Add arrays to an archive as ``.npy`` members."""
    for name, array in arrays.items():
        with archive.open(f"{folder}{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, array, allow_pickle=False)
