"""Write arrays into a ZIP archive, a block at a time and at a quicker compression than NumPy's."""

from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np


def new_archive(file: Path | IO[bytes], compress: bool = True) -> ZipFile:
    """Start a ZIP archive at the quickest compression, which label maps need no more than."""
    return ZipFile(file, "w", ZIP_DEFLATED if compress else ZIP_STORED, compresslevel=1)


def write_arrays(archive: ZipFile, arrays: dict[str, np.ndarray], folder: str = "") -> None:
    """Add arrays to an archive as ``.npy`` members."""
    for name, array in arrays.items():
        with archive.open(f"{folder}{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, array, allow_pickle=False)
