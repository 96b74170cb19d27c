"""Look at folders of results, and make those of the first release."""

import json
from pathlib import Path

from skstp.io.run_record import RECORD


def contents(folder):
    """Return the bytes of every file below a folder, hidden ones too."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def downgrade(folder):
    """Give a folder of proposals a record of version 1, which lists names and has no checksums."""
    record = json.loads(Path(folder, RECORD).read_text())
    for path in list(Path(folder).rglob(RECORD)):
        path.unlink()
    names = [name for name, entry in record["files"].items() if entry["writer"] == "propose"]
    Path(folder, RECORD).write_text(json.dumps({"version": 1, "settings": record["settings"], "files": names}))
