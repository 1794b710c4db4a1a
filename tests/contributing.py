"""The examples in CONTRIBUTING.md, as the classes that they define."""

import re
from pathlib import Path


def contributed(name):
    text = (Path(__file__).parents[1] / "CONTRIBUTING.md").read_text("utf-8")
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL) if f"class {name}(" in block)
    names = {"__name__": "builtins"}
    exec(code, names)
    return names[name]
