"""A way to start the window without a terminal."""

import re
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import platformdirs


def add_launcher() -> Path:
    """An entry in the applications menu on Linux, and a script on the desktop elsewhere."""
    if sys.platform == "win32":
        path = platformdirs.user_desktop_path() / "Voxelsieve.cmd"
        python = str(Path(sys.executable).with_name("pythonw.exe")).replace("%", "%%")
        text = f'@chcp 65001 >nul\n@start "" "{python}" -m voxelsieve.app %*\n'
    elif sys.platform == "darwin":
        path = platformdirs.user_desktop_path() / "Voxelsieve.command"
        text = f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m voxelsieve.app\n"
    else:
        path = platformdirs.user_data_path() / "applications" / "voxelsieve.desktop"
        # A desktop entry is unescaped twice: as a string, and then as a command.
        python = re.sub(r'(["`$\\])', r"\\\1", sys.executable).replace("\\", "\\\\").replace("%", "%%")
        text = (
            "[Desktop Entry]\nType=Application\nName=Voxelsieve\nCategories=Science;\n"
            f'Exec="{python}" -m voxelsieve.app %F\nIcon={files("voxelsieve.resources") / "icon.svg"}\n'
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o755)
    return path
