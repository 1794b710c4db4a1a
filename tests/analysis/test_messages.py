"""The window shows a message's text, and has no options to type. Only a hint may name one."""

import ast
import pickle
import re
from pathlib import Path

import pytest

import voxelsieve.analysis
import voxelsieve.app
from voxelsieve.analysis.core.errors import InputError, Question
from voxelsieve.analysis.core.notices import Notice, texts_of

OPTION = re.compile(r"[\s('\"]--[a-z{]")
# The command line itself, and the reader of what earlier versions wrote.
EXEMPT = ("app/cli/", "app/options.py", "analysis/store/format_1.py")


def is_hint(node):
    """A `hint=` argument, or a variable or function with "hint" in its name."""
    if isinstance(node, ast.keyword):
        return node.arg == "hint"
    if isinstance(node, ast.FunctionDef):
        return "hint" in node.name
    if isinstance(node, ast.Assign):
        return "hint" in ast.unparse(node.targets[0]).lower()
    return isinstance(node, ast.AugAssign) and "hint" in ast.unparse(node.target)


def quoted_options(node):
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or is_hint(node):
        return
    if isinstance(node, ast.Constant | ast.JoinedStr):
        if OPTION.search(ast.unparse(node)):
            yield node.lineno
        return
    for child in ast.iter_child_nodes(node):
        yield from quoted_options(child)


def test_only_hints_quote_options():
    assert list(quoted_options(ast.parse('E("Give it (--tr).", hint="Use --tr.")\nE(f"--{name} is unused")'))) == [1, 2]
    places = []
    for package in (voxelsieve.analysis, voxelsieve.app):
        folder = Path(package.__file__).parent
        for path in folder.rglob("*.py"):
            name, code = path.relative_to(folder.parent).as_posix(), path.read_text(encoding="utf-8")
            if "--" in code and not name.startswith(EXEMPT):
                places += [f"{name}:{line}" for line in quoted_options(ast.parse(code))]
    assert not places


@pytest.mark.parametrize(
    "message",
    [
        InputError("Give the TR.", hint="Use --tr."),
        Question("Give the TR.", {"2 s": {"tr": 2}}, hint="Use --tr."),
        Notice("Give the TR.", hint="Use --tr."),
    ],
)
def test_a_hint_stays_apart_from_its_text_on_the_way_back_from_a_cluster(message):
    copy = pickle.loads(pickle.dumps(message))
    assert (type(copy), copy.text, str(copy)) == (type(message), "Give the TR.", "Give the TR. Use --tr.")


def test_the_window_is_given_notices_without_hints():
    assert texts_of(["Plain.", Notice("Say so.", hint="Use --space.")]) == ["Plain.", "Say so."]
