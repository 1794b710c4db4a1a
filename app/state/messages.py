"""What the program has to tell the analyst."""

from PySide6.QtCore import QObject, Signal


class Messages(QObject):
    """Controllers emit these, and the window decides where they show."""

    problem = Signal(str)  # stays until it is dismissed; "" clears it
    news = Signal(str)  # shows for a few seconds
