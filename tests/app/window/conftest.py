import gc
import threading

import pytest
from driving import Analyst

from voxelsieve.app.window import Window


@pytest.fixture
def analyst(qtbot, monkeypatch, caplog):
    gc.disable()  # as in the product: collecting in a worker thread would destroy Qt objects there
    window = Window()
    window.resize(1366, 768)
    window.show()
    window.wait_until_idle()
    yield Analyst(window, monkeypatch)
    window.bench.may_close = lambda: True
    window.close()
    window.deleteLater()
    qtbot.wait(1)
    gc.collect(1)
    gc.enable()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("voxelsieve-job")]
    assert not [record.exc_text for record in caplog.get_records("call") if record.levelname == "ERROR"]
