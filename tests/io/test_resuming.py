"""The shots of a film take one pass over its file, and not one for each."""

import numpy as np
import pytest

import skstp
from skstp.io import open_video, read_video
from skstp.io.resuming import PausedDecoders
from skstp.io.sources import files
from tests.review.reviews import kept, review_of

N_FRAMES, SHOT = 80, 4
STARTS = range(0, N_FRAMES, SHOT)


@pytest.fixture
def film(tmp_path):
    frames = (
        np.random.RandomState(0).randint(256, size=(N_FRAMES, 1, 1, 3)).astype(np.uint8).repeat(32, 1).repeat(32, 2)
    )
    skstp.plot.write_tubes_video(skstp.Tubes(np.empty((0, N_FRAMES, 4))), tmp_path / "film.mp4", frames)
    return tmp_path / "film.mp4"


@pytest.fixture
def decoded(monkeypatch):
    seen, usual = [], files._decode
    monkeypatch.setattr(files, "_decode", lambda path: (seen.append(1) or frame for frame in usual(path)))
    return seen


def shots_of(film):
    boxes = [[4, 4, 20, 20]] * SHOT
    return [skstp.Tubes(boxes, ids=[start], video=open_video(film, start=start, stop=start + SHOT)) for start in STARTS]


def test_any_parts_in_any_order_have_their_own_frames(film):
    whole, decoders, random = read_video(film), PausedDecoders(), np.random.RandomState(0)
    for start, length, stride in random.randint([0, 1, 1], [N_FRAMES, 20, 4], (60, 3)).tolist():
        part = decoders.resume(open_video(film, start=start, stop=start + length, stride=stride))
        np.testing.assert_array_equal(list(part.frames()), whole[start : start + length : stride])


def test_features_of_shots(film, decoded):
    extractor, shots = skstp.TubeFeatureExtractor("colour", resolution=16), shots_of(film)[::-1]
    table = extractor.transform(shots)
    assert len(decoded) < 2 * N_FRAMES
    np.testing.assert_array_equal(table, [extractor.transform([shot])[0] for shot in shots])


def test_boxes_drawn_in_many_shots(film, decoded, tmp_path):
    shots, starts = shots_of(film), STARTS[-6:]
    drawn = [kept(100 + start, boxes={start: [4, 4, 20, 20]}) for start in starts]
    spans = [(start, start + SHOT - 1) for start in starts]
    review = review_of(tmp_path, skstp.Tubes.concatenate(shots), *drawn, shots=spans)
    found = skstp.review.apply_review(review, shots, film, "fast")
    assert len(decoded) < 2 * N_FRAMES
    assert found.frames[found.present.argmax(axis=1)].tolist() == list(starts)
