"""What the analyst should know about a result, though it stops nothing."""

from typing import Literal

# "atlas": true of the present atlas only. "space": a doubt that ends once the analyst names the space.
NoticeKind = Literal["atlas", "space"]


class Notice(str):
    """A sentence with a kind, for the notices that code must recognise. Any other notice is a plain `str`."""

    kind: NoticeKind

    def __new__(cls, text: str, kind: NoticeKind) -> "Notice":
        notice = super().__new__(cls, text)
        notice.kind = kind
        return notice

    def __reduce__(self) -> tuple[type, tuple[str, NoticeKind]]:
        return Notice, (str(self), self.kind)


def kind_of(notice: str) -> NoticeKind | None:
    """The kind of a notice, if it has one."""
    if isinstance(notice, Notice):
        return notice.kind
    return None
