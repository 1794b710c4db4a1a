"""How accuracy is measured."""

from typing import Annotated, Literal

from ..core.parameters import Settings, about


class Protocol(Settings):
    split: Annotated[
        Literal["auto", "each-subject"],
        about("auto holds out subjects if there are several, else runs, else stretches of whole blocks."),
    ] = "auto"
    seed: Annotated[int, about("The seed of every random choice.", ge=0, lt=2**31)] = 0
