"""What the analyst should know about a result, though it stops nothing."""

from collections.abc import Iterable
from typing import Literal

# "atlas": true of the present atlas only. "space": a doubt that ends once the analyst names the space.
# "method": a step that the methods text repeats. "quality": something amiss in the data, told as soon as it is read.
NoticeKind = Literal["atlas", "space", "method", "quality"]


class Notice(str):
    """A sentence with a kind that code must recognise, or a hint that names an option of the command line.

    As a string it is the text and then the hint. A notice that needs neither is a plain `str`.
    """

    text: str
    kind: NoticeKind | None
    hint: str

    def __new__(cls, text: str, kind: NoticeKind | None = None, hint: str = "") -> "Notice":
        notice = super().__new__(cls, f"{text} {hint}".rstrip())
        notice.text = text
        notice.kind = kind
        notice.hint = hint
        return notice

    def __reduce__(self) -> tuple[type, tuple[str, NoticeKind | None, str]]:
        return Notice, (self.text, self.kind, self.hint)


def as_notice(notice: str) -> Notice:
    """Any notice, with its `text` apart from its `hint`."""
    if isinstance(notice, Notice):
        return notice
    return Notice(notice)


def texts_of(notices: Iterable[str]) -> list[str]:
    """The notices as the window shows them, without their hints."""
    return [as_notice(notice).text for notice in notices]


def kind_of(notice: str) -> NoticeKind | None:
    """The kind of a notice, if it has one."""
    return as_notice(notice).kind
