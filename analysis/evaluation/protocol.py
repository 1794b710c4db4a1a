"""How accuracy is measured."""

from typing import Annotated, Literal

from ..core.parameters import Settings, about


class Protocol(Settings):
    split: Annotated[
        Literal["auto", "each-subject", "subject-per-group", "one-run", "block-per-class"],
        about(
            "What is held out. auto: subjects if there are several, else runs, else stretches of whole blocks. "
            "subject-per-group is Rondina's split; one-run and block-per-class are Pujara's."
        ),
    ] = "auto"
    test_run: Annotated[str | None, about("The run that one-run holds out; by default the last.")] = None
    block_means: Annotated[
        Literal["no", "classifier", "throughout"],
        about("Average each block's volumes: for the classifier only, while selection uses volumes, or throughout."),
    ] = "no"
    seed: Annotated[int, about("The seed of every random choice.", ge=0, lt=2**31)] = 0
