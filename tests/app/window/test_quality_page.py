"""Seeing the samples' quality in the window, and leaving some out with the mouse."""

import nibabel as nib
from making import save_image, subject_maps
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QPushButton

from voxelsieve.app.state.session import QUALITY


def press(analyst, holder):
    analyst.click(next(button for button in holder.findChildren(QPushButton) if button.isVisible()))


def test_a_map_on_another_scale_is_shown_first_and_a_click_leaves_it_out(analyst, tmp_path):
    source = subject_maps(tmp_path)
    save_image(tmp_path / "map_3.nii", 300 * nib.load(tmp_path / "map_3.nii", mmap=False).get_fdata())
    analyst.open(source)
    analyst.wait()
    panel, session = analyst.bench.quality, analyst.session
    assert session.page.value == QUALITY and panel.isVisible()
    press(analyst, panel.findings)
    assert session.description().data.leave_out == ("subject=2",)
    assert panel.isVisible() and panel.headline.text() == "Nothing stands out."

    plot, sd = panel.views[1].plot, session.dataset.value.quality.table["sd"]
    analyst.click(plot.viewport(), plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(6, sd[5]))))
    press(analyst, panel.chosen)
    assert session.description().data.leave_out == ("subject=2", "subject=6")
    press(analyst, panel.left_out)
    assert session.description().data.leave_out == ("subject=6",) and len(session.dataset.value.samples) == 15
