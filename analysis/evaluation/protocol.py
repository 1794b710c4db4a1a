"""How accuracy is measured."""

from typing import Annotated, Literal

from ..core.parameters import Settings, about
from ..data.source import Source

BlockAveraging = Literal["no", "classifier", "throughout"]


class Protocol(Settings):
    """What is held out, what is done inside each fold, and how the result is tested."""

    split: Annotated[
        Literal["auto", "each-subject", "subject-per-group", "one-run", "block-per-class"],
        about(
            "What is held out. auto: subjects if there are several, else runs, else stretches of whole blocks. "
            "subject-per-group is Rondina's split; one-run and block-per-class are Pujara's."
        ),
    ] = "auto"
    test_run: Annotated[str | None, about("The run that one-run holds out; by default the last.")] = None
    block_means: Annotated[
        BlockAveraging,
        about("Average each block's volumes: for the classifier only, while selection uses volumes, or throughout."),
    ] = "no"
    covariates: Annotated[
        tuple[str, ...], about("Columns of the table, such as age or site, to remove inside each fold.")
    ] = ()
    equal_noise: Annotated[
        bool, about("Where one class's maps or block means are noisier, even that out, so that it cannot be decoded.")
    ] = True
    permutations: Annotated[int, about("Shuffles of the labels, for p-values; 1000 is usual.", ge=0, le=1_000_000)] = 0
    nested: Annotated[
        bool, about("Choose the selector, count and classifier inside each fold, for one honest figure for the best.")
    ] = False
    tune: Annotated[
        tuple[str, ...], about("Values for the nested choice to try as well, such as svm.C=0.01/0.1/1.")
    ] = ()
    seed: Annotated[int, about("The seed of every random choice.", ge=0, lt=2**31)] = 0


def block_averaging(source: Source, protocol: Protocol) -> BlockAveraging:
    """Whether each block's volumes are averaged, which either setting can ask for."""
    if source.samples == "blocks":
        return "throughout"
    return protocol.block_means
