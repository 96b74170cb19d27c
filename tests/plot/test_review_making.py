"""How the review page is written."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import skstp
from skstp import Superpixels, Tubes
from skstp.io import open_video
from skstp.io.cropping import to_whole_frame
from skstp.io.sources.arrays import ArraySource
from skstp.masks import SuperpixelMask
from skstp.plot import write_page_and_video, write_tubes_page, write_tubes_video
from skstp.tubes import box_of

# For each tube of a frame, which pixels the page takes to be in its box and its mask.
PIXELS = """async ([index, ids, height, width]) => {
    const { frameAt, maskContains } = await import("review/frames.js");
    const { contains } = await import("review/geometry.js");
    const { shapes } = await frameAt(index);
    const points = Array.from({ length: height * width }, (_, at) => [at % width + 0.5, Math.floor(at / width) + 0.5]);
    const holds = (shape, point) => shape?.mask && contains(shape.box, point) && maskContains(shape.mask, point);
    return ids.map((id) => points.map((point) => holds(shapes.get(id), point) ? 1 : 0).join(""));
}"""


def unions(n_tubes, n_frames, seed=0, frame_shape=(30, 42)):
    """Random unions of 35 superpixels a frame, on maps of half the size."""
    maps = np.broadcast_to(np.arange(35, dtype=np.uint16).reshape(5, 7).repeat(3, 0).repeat(3, 1), (n_frames, 15, 21))
    superpixels = Superpixels(maps, 35 * np.arange(n_frames + 1), frame_shape)
    members = np.random.default_rng(seed).random((n_tubes, 35 * n_frames)) < 0.1
    masks = [SuperpixelMask(superpixels, row) for row in np.packbits(members, axis=1, bitorder="little")]
    return Tubes(np.tile([0, 0, *frame_shape[::-1]], (n_tubes, n_frames, 1)), masks=masks, frame_shape=frame_shape)


def test_the_page_has_exactly_the_masks_of_every_kind(review):
    video = np.zeros((6, 30, 42), np.uint8)
    cropped = replace(unions(2, 6, 1, (15, 21)), video=open_video(video, crop=(7, 5, 28, 20)))
    pixels = Tubes.from_masks(np.random.default_rng(0).random((2, 6, 30, 42)) < 0.02)
    pieces = Tubes.concatenate([unions(2, 6, 2)[:, 1:3], unions(2, 6, 3)[:, 4:]], shared_ids="merge")
    boxed = replace(unions(1, 6, 4), boxes=np.tile(box_of(np.pad(np.ones((9, 20)), 8)), (1, 6, 1)))
    tubes = Tubes.concatenate([unions(11, 6), to_whole_frame(cropped), pixels, pieces, boxed], shared_ids="renumber")
    page = review(tubes, video)
    for frame in range(6):
        shown = page.page.evaluate(PIXELS, [frame, tubes.ids.tolist(), 30, 42])
        masks = [tubes.frame_mask(rank, frame).ravel().astype(int) for rank in range(len(tubes))]
        assert shown == ["".join(map(str, mask)) for mask in masks]


def test_proposals_of_several_windows_have_their_masks(review):
    video = skstp.datasets.make_moving_objects(1, n_frames=14, frame_shape=(48, 64), random_state=0).videos[0]
    tubes = skstp.propose(video, 12, "fast", window=8)
    page = review(tubes)
    for frame in (0, 7, 13):
        shown = page.page.evaluate(PIXELS, [frame, tubes.ids.tolist(), 48, 64])
        assert [text.count("1") for text in shown] == [
            tubes.frame_mask(rank, frame).sum() for rank in range(len(tubes))
        ]


def test_the_size_grows_no_faster_than_the_job_and_stops_at_max_frames(path):
    def size(n_tubes, n_frames, **options):
        write_tubes_page(
            unions(n_tubes, n_frames), path, np.zeros((n_frames, 30, 42), np.uint8), overwrite=True, **options
        )
        return path.stat().st_size

    empty = size(1, 1)
    small = size(100, 40) - empty
    assert empty < 150_000
    assert size(1000, 40) - empty < 10 * small > size(100, 400) - empty
    assert size(100, 400, max_frames=50) - empty < 1.3 * small


def test_one_shot_is_in_memory_at_a_time(path):
    video = np.broadcast_to(np.uint8(0), (400, 300, 400, 3))
    masks = (np.zeros((1, 10, 300, 400), bool) for _ in range(40))
    shots = (Tubes([[0, 0, 9, 9]] * 10, masks=mask, start=10 * shot) for shot, mask in enumerate(masks))
    write_tubes_page(Tubes([[0, 0, 9, 9]]), path, video)  # which loads the templates
    tracemalloc.start()
    write_tubes_page(shots, path, video, max_frames=50, overwrite=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 10 * 300 * 400


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_one_pass_gives_the_same_page_and_overlay(squares, tmp_path, monkeypatch, n_jobs):
    write_tubes_page(squares, tmp_path / "a.html", max_side=81)
    write_tubes_video(squares, tmp_path / "a.mp4", top="auto", max_side=81)
    passes, frames = [], ArraySource.frames
    monkeypatch.setattr(ArraySource, "frames", lambda *arguments: passes.append(1) or frames(*arguments))
    write_page_and_video(lambda: squares, tmp_path / "b.html", tmp_path / "b.mp4", max_side=81, n_jobs=n_jobs)
    assert len(passes) == 1
    for suffix in (".html", ".mp4"):
        assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()


def test_the_old_page_survives_a_refusal_and_a_failure(tubes, clip, path):
    path.write_text("mine")
    with pytest.raises(FileExistsError):
        write_tubes_page(tubes, path)
    with pytest.raises(ValueError, match="only 7"):
        write_page_and_video(lambda: tubes, path, path.with_name("a.mp4"), clip[:7], n_jobs=2, overwrite=True)
    with pytest.raises(ValueError, match="no frames"):
        write_tubes_page([], path, overwrite=True)
    assert [file.read_text() for file in path.parent.iterdir()] == ["mine"]
