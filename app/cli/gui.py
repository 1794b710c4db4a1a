"""Starting Qt, or explaining why it cannot start."""

import ctypes
import gc
import os
import sys
from pathlib import Path
from typing import Any

from ...analysis.core.errors import InputError

_INSTALL = (
    "On Debian or Ubuntu, install what it needs with:\n"
    "  sudo apt-get install libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 fonts-dejavu-core\n"
    "On Fedora:\n"
    "  sudo dnf install mesa-libEGL mesa-libGL fontconfig dbus-libs libxkbcommon-x11 xcb-util-cursor xcb-util-wm "
    "xcb-util-image xcb-util-keysyms xcb-util-renderutil\n"
    "`voxelsieve run` works without them."
)
SCREENSHOT_SIZE = (1600, 1000)


def has_display() -> bool:
    """Whether a window could be shown."""
    if sys.platform in ("win32", "darwin"):
        return True
    return any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))


def check_qt() -> None:
    """Qt aborts the process over a missing library, and may blame the wrong one. So load its X11 plug-in first."""
    try:
        from PySide6 import QtWidgets  # noqa: F401
        from PySide6.QtCore import QLibraryInfo

        usual = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
        if sys.platform == "linux" and (os.environ.get("QT_QPA_PLATFORM") or usual) == "xcb":
            ctypes.CDLL(str(Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")))
    except (ImportError, OSError) as error:
        raise InputError(f"The window cannot open, because Qt lacks a system library: {error}\n{_INSTALL}") from None


def collect_when_due() -> None:
    """What Python's own collector does. In a worker thread it would destroy Qt objects."""
    counts, thresholds = gc.get_count(), gc.get_threshold()
    for generation in (2, 1, 0):
        if counts[generation] > thresholds[generation]:
            gc.collect(generation)
            return


def make_application() -> Any:
    """The QApplication, with garbage collection moved to its thread."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    application = QApplication.instance() or QApplication(["Voxelsieve"])
    sys.setswitchinterval(0.001)  # so that a busy job hands Python's lock to the window sooner
    gc.disable()
    collector = QTimer(application, interval=1000)
    collector.timeout.connect(collect_when_due)
    collector.start()
    return application


def open_window(paths: list[Path], example: bool, screenshot: Path | None) -> int:
    """Show the window until it is closed, or save a screenshot of it. Return the exit status."""
    if screenshot:
        # The offscreen platform warns of everything that it cannot ask of a window manager.
        os.environ.update(QT_QPA_PLATFORM="offscreen", QT_LOGGING_RULES="default.warning=false")
    elif not has_display():
        raise InputError("There is no display to open the window on. `voxelsieve run` and --screenshot need none.")
    check_qt()
    from ..window import Window

    application = make_application()
    window = Window(remember=screenshot is None)
    window.when_ready(lambda bench: gc.freeze())  # The libraries' objects never die, and scanning them stalls.
    if example:
        window.when_ready(lambda bench: bench.opening.open_example())
    elif paths:
        window.open_paths(paths, ask=screenshot is None)
    if not screenshot:
        window.show()
        return application.exec()
    window.resize(*SCREENSHOT_SIZE)
    window.show()
    window.wait_until_idle()
    saved, problem = window.grab().save(str(screenshot)), window.problem.text()
    window.jobs.shut_down()
    has_data = window.bench and window.bench.session.has_data()
    if not saved or (problem and not has_data):
        raise InputError(problem or f"{screenshot}: the picture cannot be written there.")
    return 0
