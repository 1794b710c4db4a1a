"""`python docs/screenshots.py` remakes the manual's pictures from the simulated example. It needs a display."""

import gc
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QWidget

from voxelsieve.app.window import Window


def main() -> None:
    gc.disable()  # collecting in a worker thread would destroy Qt objects there
    application, window = QApplication([]), Window(remember=False)

    def shoot(name: str, widget: QWidget, width: int = 1000) -> None:
        window.wait_until_idle()
        picture = widget.grab().scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.save(str(Path(__file__).parent / "images" / f"{name}.png"))

    window.resize(1500, 940)
    window.show()
    window.wait_until_idle()
    bench = window.bench
    assert bench
    bench.commands["example"].trigger()
    shoot("window", window)
    for name in ("Regions", "Classification", "Truth"):
        bench.tabs.setCurrentWidget(bench.sheets[name])
        shoot(name.lower(), bench.sheets[name])
    bench.commands["lab"].trigger()
    shoot("lab", next(each for each in application.topLevelWidgets() if each.windowTitle() == "Simulation lab"))
    window.close()


if __name__ == "__main__":
    main()
