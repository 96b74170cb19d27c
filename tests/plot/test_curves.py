from skstp import Tubes, load_pipeline
from skstp.datasets import make_moving_objects
from skstp.metrics import bao_scorer
from skstp.plot import BAOCurveDisplay, CorLocCurveDisplay

TRUTH = [Tubes([[0, 0, 4, 4]])]
PROPOSALS = [Tubes([[[0, 0, 4, height]] for height in (1, 3, 2, 4)])]


def test_the_bao_curve_is_the_best_overlap_so_far():
    display = BAOCurveDisplay.from_predictions(TRUTH, PROPOSALS)
    assert display.line_.get_xydata().tolist() == [[1, 0.25], [2, 0.75], [3, 0.75], [4, 1]]
    assert (display.ax_.get_xscale(), display.ax_.get_ylabel()) == ("log", "mBAO")


def test_curves_share_axes_and_names_stay_text():
    first = CorLocCurveDisplay.from_predictions(TRUTH, PROPOSALS, name="half")
    second = CorLocCurveDisplay.from_predictions(TRUTH, PROPOSALS, threshold=0.9, name=r"$\x$", ax=first.ax_, c="red")
    first.figure_.canvas.draw()
    assert (first.scores.tolist(), second.scores.tolist()) == ([0, 1, 1, 1], [0, 0, 0, 1])
    assert [text.get_text() for text in first.ax_.get_legend().get_texts()] == ["half", r"$\x$"]
    assert second.line_.get_color() == "red"


def test_the_curve_of_an_estimator_ends_at_its_score():
    data = make_moving_objects(1, n_frames=4, frame_shape=(72, 96), random_state=0)
    pipe = load_pipeline("fast").set_params(propose__n_proposals=20, propose__random_state=0)
    display = BAOCurveDisplay.from_estimator(pipe, data.videos, data.tubes)
    assert display.scores[-1] == bao_scorer(pipe, data.videos, data.tubes)
