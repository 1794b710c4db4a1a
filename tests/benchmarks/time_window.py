"""The real window. With no display it is drawn offscreen."""

import gc
import os
import subprocess
import sys
import time

import numpy as np
from studies import runs_on_disk
from timing import Row, case, timed

from voxelsieve.app import launch

_SHOWN = """
import os, sys
from voxelsieve.app import cli, window
window.Window.paintEvent = lambda *_: os._exit(0)
cli.main([])
"""


def make_window():
    if not launch.has_display():
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    launch.make_application()
    from voxelsieve.app.window import Window

    window = Window(remember=False)
    window.resize(1600, 1000)
    window.show()
    window.wait_until_idle()
    gc.freeze()
    return window


def settle(window):
    """Until every job has ended and everything has been painted."""
    from PySide6.QtCore import QEventLoop
    from PySide6.QtWidgets import QApplication

    QApplication.processEvents()
    while not window.jobs.idle:
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()
    QApplication.processEvents()


def median_time(window, action, values):
    times = []
    for value in values:
        start = time.perf_counter()
        action(value)
        settle(window)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def longest_stall(window, start):
    """While a job runs and the cursor keeps moving."""
    from PySide6.QtCore import QTimer

    session, beats, timer = window.bench.session, [time.perf_counter()], QTimer(interval=10)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    mover = QTimer(interval=200)
    mover.timeout.connect(lambda: session.go_to(len(beats) * 997 % session.dataset.value.n_voxels))
    timer.start()
    mover.start()
    start()
    while window.bench.working:
        settle(window)
    return float(np.diff(beats).max())


@case
def window():
    shown = make_window()
    bench, session = shown.bench, shown.bench.session
    source = runs_on_disk(10, 150, (50, 60, 50), 60_000, suffix=".nii").but(space="mni")
    bench.workflow.open_source(source)
    shown.wait_until_idle()
    session.edit(selectors=["activity", "discriminability", "three-way", "layered-ad", "anova"])
    yield Row(
        "Window, 1,500 × 60,000: the longest stall during five selectors",
        longest_stall(shown, bench.workflow.run),
        target="100 ms",
    )
    voxels = np.random.default_rng(0).integers(0, 60_000, 100)
    yield Row(
        "Window: a cursor move redraws slices and profile", median_time(shown, session.go_to, voxels), target="16 ms"
    )
    yield Row(
        "Window: a move of the voxel slider", median_time(shown, session.k.set, range(60, 2000, 50)), target="50 ms"
    )
    for name, panel in bench.sheets.items():
        bench.tabs.setCurrentWidget(panel)
        yield Row(f"Window: the {name} panel", median_time(shown, lambda _: panel.refresh(), range(10)))
    bench.tabs.setCurrentIndex(0)
    session.k.set(60_000)
    scroll = bench.top_voxels.table.verticalScrollBar().setValue
    yield Row("Window: scrolling 60,000 top voxels", median_time(shown, scroll, range(0, 60_000, 1500)))
    session.k.set(50)
    session.edit(selectors=["ga-r2w2", "scors"])
    yield Row(
        "Window: the longest stall during a genetic search and SCoRS",
        longest_stall(shown, bench.workflow.run),
        target="100 ms",
    )
    yield Row(
        "Window: the longest stall during a load",
        longest_stall(shown, lambda: bench.workflow.open_source(source)),
        target="100 ms",
    )
    shown.jobs.shut_down()
    bench.projects.recovery.discard()

    ours, _ = timed(lambda: subprocess.run([sys.executable, "-c", _SHOWN], check=True))
    floor, _ = timed(lambda: subprocess.run([sys.executable, "-c", "import pyqtgraph"], check=True))
    yield Row(
        "From launch to the window on screen (floor: `import pyqtgraph`)", ours, target="3 × the floor", floor=floor
    )
