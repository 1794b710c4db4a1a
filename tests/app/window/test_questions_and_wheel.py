import numpy as np
import pytest
from making import SHAPE, labelled_runs, save_image, subject_maps
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QDialog, QSlider, QTabBar

from voxelsieve.app.widgets.basics import column, scrolling
from voxelsieve.app.widgets.form import Number


@pytest.mark.parametrize("by_name", [True, False])
def test_repeated_scans_are_a_question_with_buttons(analyst, tmp_path, by_name):
    rng = np.random.default_rng(0)
    for person in range(8):
        pattern = 3 * rng.standard_normal(SHAPE)
        for scan in (1, 2):
            name = f"s{person}_scan{scan}.nii" if by_name else f"con_{person}{scan}.nii"
            save_image(tmp_path / ("ill", "well")[person % 2] / name, pattern + rng.standard_normal(SHAPE))
    analyst.bench.choosing.open_paths([tmp_path])
    analyst.wait()
    if not by_name:
        analyst.click(analyst.page.ok)
    page = analyst.page
    assert page.question.isVisible()
    assert not page.ok.isEnabled()
    analyst.press_button(page.question, "One person: hold them out together")
    assert not page.question.isVisible()
    analyst.click(page.ok)
    assert analyst.session.dataset.value.samples["subject"].nunique() == 8


@pytest.mark.parametrize(("make", "series"), [(labelled_runs, True), (subject_maps, False)])
def test_cleaning_is_offered_only_for_time_series(analyst, tmp_path, make, series):
    analyst.bench.choosing.import_data(make(tmp_path))
    analyst.wait()
    settings = analyst.page.settings
    tabs = [settings.tabText(index) for index in range(settings.count()) if settings.isTabVisible(index)]
    assert ("Cleaning" in tabs) == ("tr" in settings.forms["Design"].fields) == series
    assert analyst.page.files.rows["confounds"].isHidden() != series


def turn_wheel(widget, notches):
    """Through the window system, so that Qt moves the focus and passes the event on as it does for a real wheel."""
    window = widget.window()
    QTest.wheelEvent(window.windowHandle(), widget.mapTo(window, widget.rect().center()), QPoint(0, 120 * notches))


def state(control):
    return control.currentIndex() if isinstance(control, QComboBox | QTabBar) else control.value()


def test_the_wheel_changes_no_control_of_the_window(analyst, tmp_path):
    analyst.open(labelled_runs(tmp_path), k=5)
    analyst.run()
    kinds = (QComboBox, QAbstractSpinBox, QSlider, QTabBar)
    controls = [each for kind in kinds for each in analyst.window.findChildren(kind) if each.isVisible()]
    assert len(controls) > 8
    for control in controls:
        control.clearFocus()
        before = state(control)
        for notches in (-1, 1):
            turn_wheel(control, notches)
            assert state(control) == before
    assert not analyst.session.dataset.value.mni


def test_the_wheel_scrolls_the_panel_unless_the_control_has_the_focus(analyst, qtbot):
    numbers = [Number(-9, 9, whole=True) for _ in range(40)]
    dialog, panel = QDialog(analyst.window), scrolling(column(*numbers))
    column(panel, into=dialog)
    dialog.show()
    dialog.activateWindow()
    qtbot.waitUntil(dialog.isActiveWindow)
    numbers[5].setFocus(Qt.FocusReason.MouseFocusReason)
    turn_wheel(numbers[5], -1)
    assert (numbers[5].value(), panel.verticalScrollBar().value()) == (-1, 0)
    turn_wheel(numbers[4], -1)
    assert numbers[4].value() == 0
    assert panel.verticalScrollBar().value() > 0
