import json
from pathlib import Path

import numpy as np
import pytest

from skstp import Tubes
from skstp.review import KeptTube, apply_review, read_review, reading
from tests.review.reviews import content_of, kept, save

TUBES = Tubes(np.add(np.arange(12).reshape(2, 6, 1), [0, 0, 10, 20]), ids=[3, 8])
SOUND = content_of(TUBES, kept(3, (3, 0, 2), (8, 3, 4), name="Ünï 猫", boxes={1: (1, 2, 3.5, 4)}, last=4))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_review_is_read_whole(tmp_path, encoding):
    (path := tmp_path / "r.json").write_text(json.dumps(SOUND, ensure_ascii=False, indent=1), encoding, newline="\r\n")
    review = read_review(path)
    assert review.tubes == (KeptTube(3, "Ünï 猫", ((3, 0, 2), (8, 3, 4)), {1: (1, 2, 3.5, 4)}, None, 4),)
    assert (review.shots, repr(review)) == (((0, 5),), "Review(1 tube kept, 1 box drawn)")


def test_a_review_of_version_1_still_applies_to_its_results():
    tubes = apply_review(read_review(Path(__file__).with_name("version-1.json")), TUBES)
    assert (tubes.ids.tolist(), tubes.names) == ([3], ("dog",))
    assert tubes.boxes[0, :5, 0].tolist() == [0, 1, 2, 9, 10]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": None}, "another kind of file"),
        ({"version": 2}, "Upgrade skstp"),
        ({"results": 7}, "which results"),
        ({"tubes": {}}, '"tubes" in the file is not a list'),
        ({"shots": [{"first": 4, "last": 2}]}, "the shots do not follow"),
        ({"tubes": [kept(3, (3, 0, 2))] * 2}, "two tubes have one id"),
        ({"tubes": [kept(-1, (3, 0, 2))]}, '"id" in a tube'),
        ({"tubes": [kept(3, (True, 0, 2))]}, '"tube" in tube 3'),
        ({"tubes": [kept(3, (3, 0, 2), (8, 2, 4))]}, "the parts of tube 3 do not follow"),
        ({"tubes": [kept(3, (3, 0, 2), name=5)]}, "not text"),
        ({"tubes": [kept(3, (3, 0, 2), name="\ud800")]}, "not text"),
        ({"tubes": [kept(3)]}, "neither parts nor boxes"),
        ({"tubes": [kept(3, (3, 0, 2), last=1)]}, "trimmed"),
        ({"tubes": [kept(3, boxes={0: (5, 5, 2, 9)})]}, "x0, y0, x1, y1"),
        ({"tubes": [kept(3, boxes={0: (0, 0, float("nan"), 9)})]}, "x0, y0, x1, y1"),
        ({"tubes": [kept(3, boxes={0: (0, 0, 9)})]}, "x0, y0, x1, y1"),
    ],
)
def test_a_fault_is_named_with_the_file(tmp_path, change, cause):
    with pytest.raises(ValueError, match=rf"r\.json as a review.*{cause}"):
        read_review(save(tmp_path / "r.json", SOUND | change))


@pytest.mark.parametrize("content", [b"", b"[]", b'{"format": "skstp-rev', b"\xff\xfe{\0", b"[" * 10**5])
def test_other_files_are_refused(tmp_path, content):
    (path := tmp_path / "r.json").write_bytes(content)
    with pytest.raises(ValueError, match=r"Cannot read .*r\.json as a review"):
        read_review(path)


def test_a_missing_or_huge_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="downloads"):
        read_review(tmp_path / "r.json")
    monkeypatch.setattr(reading, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="past the limit of 100"):
        read_review(save(tmp_path / "r.json", SOUND))
