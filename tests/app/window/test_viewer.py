import numpy as np
import pytest
from making import AFFINE, MARKER, ORIENTATIONS, labelled_runs
from nibabel.eulerangles import euler2mat
from PySide6.QtGui import QColor

from voxelsieve.analysis.report.colours import selector_colour


def drawn_at(canvas, pane):
    """The middle of the pixels in a pane that have ANOVA's colour, found from the picture alone."""
    image = canvas.grab().toImage()
    pixels = np.array(image.constBits()).view(np.uint32).reshape(image.height(), -1)
    rows, columns = np.nonzero(pixels == QColor(selector_colour("anova")).rgb())
    x, y = (columns + 0.5) / image.devicePixelRatio(), (rows + 0.5) / image.devicePixelRatio()
    frame = pane.frame
    inside = (frame.left() < x) & (x < frame.right()) & (frame.top() < y) & (y < frame.bottom())
    return type(frame.center())(x[inside].mean(), y[inside].mean())


def check_marker(analyst, source, radiological=False):
    analyst.open(source, k=1, selectors=["anova"])
    analyst.run()
    canvas = analyst.bench.viewer.canvas
    for pane in canvas.panes():
        place = drawn_at(canvas, pane)
        if pane.axis:
            assert pane.sides == ("RL" if radiological else "LR")
            assert (place.x() > pane.frame.center().x()) == radiological
        analyst.session.cursor.set(tuple(index if axis == pane.axis else 0 for axis, index in enumerate(MARKER)))
        analyst.click(canvas, place.toPoint(), wait=False)
        assert analyst.session.cursor.value == MARKER


def test_the_marker_is_drawn_and_clicked_on_the_left_in_all_48_orientations(analyst, tmp_path):
    for orientation in ORIENTATIONS:
        check_marker(analyst, labelled_runs(tmp_path, 2, orientation=orientation))


@pytest.mark.parametrize("radiological", [False, True])
def test_an_oblique_scan(analyst, tmp_path, radiological):
    turn = np.eye(4)
    turn[:3, :3] = euler2mat(0.2, -0.15, 0.3)
    if radiological:
        analyst.press("radiological")
    check_marker(analyst, labelled_runs(tmp_path, 2, affine=turn @ AFFINE, orientation="LPS"), radiological)
    shown = [box.value() for box in analyst.bench.viewer.millimetres]
    assert shown == pytest.approx((turn @ AFFINE @ [*MARKER, 1])[:3], abs=0.06)
