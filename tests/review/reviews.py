"""Reviews as the page saves them."""

import json

from skstp.review import read_review
from skstp.review.digest import ResultsDigest


def kept(tube_id, *parts, name="", boxes=None, first=None, last=None):
    return {
        "id": tube_id,
        "name": name,
        "parts": [dict(zip(("tube", "first", "last"), part, strict=True)) for part in parts],
        "boxes": [{"frame": frame, "box": list(box)} for frame, box in (boxes or {}).items()],
        "first": first,
        "last": last,
    }


def content_of(tubes, *entries, shots=None):
    (digest := ResultsDigest()).add(tubes)
    return {
        "format": "skstp-review",
        "version": 1,
        "results": digest.hexdigest(),
        "shots": [{"first": a, "last": b} for a, b in shots or [tubes.frames[[0, -1]].tolist()]],
        "tubes": list(entries),
        "dropped": [],
    }


def save(path, content):
    path.write_text(json.dumps(content), "utf-8")
    return path


def review_of(folder, tubes, *entries, shots=None):
    return read_review(save(folder / "review.json", content_of(tubes, *entries, shots=shots)))
