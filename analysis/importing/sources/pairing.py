"""Giving each image its file: the analyst's corrections first, then the matcher, and a question about every gap."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from ...core.errors import InputError, Question
from ...data.corrections import ends_with, parse_correction, with_correction
from ...data.source import Source
from ...files.images import is_image
from .inputs import Cell, Inputs
from .matching import BY_ORDER, Match, match_files
from .name_parts import short_names
from .naming import natural_order

BY_HAND = "by hand"
_NOUNS = {"events": "events file", "confounds": "confounds table"}
_MAX_ANSWERS = 8


def corrected_values(source: Source, column: str, images: Sequence[Path]) -> dict[Path, str]:
    """The cells of one column that the analyst has set, by image."""
    by_name = defaultdict(set)
    for image in images:
        by_name[image.name].add(image)
    values = {}
    for tail, its_column, value in map(parse_correction, source.correct):
        if its_column != column:
            continue
        named = [image for image in by_name[PureWindowsPath(tail).name] if ends_with(image, tail)]
        if len(named) > 1:
            raise InputError(f"{tail}: {len(named)} images have this name. Give its folder too in the correction.")
        if named:
            values[named[0]] = value
    return values


def _corrected_file(value: str, image: Path, files: Sequence[Path]) -> Path:
    if (image.parent / value).is_file():
        return (image.parent / value).resolve()
    given = [path for path in files if ends_with(path, value)]
    if len(given) == 1:
        return given[0]
    if not Path(value).is_file():
        raise InputError(f"{value}: this was set by hand for {image.name}, and there is no one such file.")
    return Path(value)


def skipping(source: Source, paths: Sequence[Path]) -> dict[str, Any]:
    """The answer that leaves some files out. Edits count volumes over all the images, so they cannot stay."""
    answer: dict[str, Any] = {"skip_files": (*source.skip_files, *paths)}
    if source.edits and any(map(is_image, paths)):
        answer["edits"] = ()
    return answer


def without_skipped(paths: Sequence[Path], source: Source) -> list[Path]:
    """The paths that the analyst has not left out."""
    if not source.skip_files:
        return list(paths)
    skipped = {path.resolve() for path in source.skip_files}
    return [path for path in paths if path.resolve() not in skipped]


def _listing(names: Sequence[str]) -> str:
    if len(names) > 4:
        return f"{', '.join(names[:3])} and {len(names) - 3} more"
    return ", ".join(names)


class _Pairing:
    """One column of the plan while it is checked."""

    def __init__(self, images: Sequence[Path], files: Sequence[Path], column: str, source: Source) -> None:
        self.images, self.column, self.source = list(images), column, source
        self.files = list(dict.fromkeys(without_skipped(files, source)))
        self.noun = _NOUNS.get(column, column)
        self.listed = without_skipped(files, source)
        self.matches = self._match()

    def _match(self) -> list[Match]:
        if self.source.pair_by_order and len(self.listed) == len(self.images):
            matches = [Match((path,), BY_ORDER) for path in natural_order(self.listed)]
        elif len(self.files) == 1 and len(self.listed) == len(self.images) > 1:
            matches = [Match((self.files[0],), "given for every run")] * len(self.images)
        else:
            matches = match_files(self.images, self.listed)
        by_hand = corrected_values(self.source, self.column, self.images)
        for position, image in enumerate(self.images):
            if by_hand.get(image):
                matches[position] = Match((_corrected_file(by_hand[image], image, self.files),), BY_HAND)
            elif image in by_hand:
                matches[position] = Match((), BY_HAND)
            elif len(matches[position].files) > 1 and len(set(matches[position].files)) == 1:
                matches[position] = Match(matches[position].files[:1], matches[position].how)
        return matches

    def unused(self) -> list[Path]:
        used = {path.absolute() for match in set(self.matches) for path in match.files}
        return [path for path in self.files if path.absolute() not in used]

    def _setting(self, images: Sequence[Path], value: object) -> dict[str, Any]:
        names = dict(zip(self.images, short_names(self.images), strict=True))
        corrections = self.source.correct
        for image in images:
            corrections = with_correction(corrections, names[image], self.column, value)
        return {"correct": corrections}

    def _choices(self, image: Path, files: Sequence[Path]) -> dict[str, dict[str, Any]]:
        names = dict(zip(self.files, short_names(self.files), strict=True))
        return {f"Use {names[path]}": self._setting([image], path.absolute()) for path in files[:_MAX_ANSWERS]}

    def _names(self, paths: Sequence[Path]) -> str:
        every = [*self.images, *self.files]
        names = dict(zip(every, short_names(every), strict=True))
        return _listing([names[path] for path in paths])

    def _hint(self) -> str:
        return f"Set it (--correct IMAGE:{self.column}=FILE), or leave files out (--skip-files)."

    def ask_about_missing(self, lacking: list[Path]) -> Question:
        text = f"{self._names(lacking)}: no {self.noun} has a name that fits."
        answers = {}
        unused = self.unused()
        hint = self._hint()
        if len(lacking) < len(self.images):
            answers["Leave out what has none"] = skipping(self.source, lacking)
        if unused:
            text += f" Left over: {self._names(unused)}."
            answers |= self._choices(lacking[0], unused)
        if unused and len(self.listed) == len(self.images):
            answers["Pair them in the order listed"] = {"pair_by_order": True}
            hint += " To ignore the names, use --pair-by-order."
        if self.column != "events":
            answers[f"Go on with no {self.noun} there"] = self._setting(lacking, "")
            hint += " An empty FILE means none."
        if self.column == "confounds":
            cleaning = self.source.cleaning.replace(confound_columns=["none"])
            answers["Remove confounds from no run"] = {"cleaning": cleaning}
        if not answers:
            answers["Leave out what has none"] = skipping(self.source, lacking)
        return Question(text, answers, hint=hint)

    def ask_about_double(self, image: Path, match: Match) -> Question:
        rivals = [other for other, its in zip(self.images, self.matches, strict=True) if its is match]
        text = f"{self._names([image])}: several {self.noun}s fit it: {self._names(match.files)}. Which is its own?"
        if len(rivals) > 1:
            text = (
                f"{self._names(match.files)}: there are {len(match.files)} {self.noun}s for {len(rivals)} runs, "
                f"and their names do not say which is whose. Which belongs to {self._names([image])}?"
            )
        return Question(text, self._choices(image, match.files), hint=self._hint())

    def ask_about_shared(self, path: Path, images: list[Path]) -> Question:
        text = (
            f"{self._names([path])}: its name does not say which run this {self.noun} is for. "
            f"Is it for {self._names(images)}?"
        )
        answers = {"Yes, use it": self._setting(images, path.absolute())}
        if len(images) < len(self.images):
            answers["Leave those out"] = skipping(self.source, images)
        return Question(text, answers, hint=self._hint())

    def check(self, shared: bool, optional: bool) -> None:
        """Raise a question about the first match that is missing, double or partial."""
        pairs = list(zip(self.images, self.matches, strict=True))
        lacking = [image for image, match in pairs if not match.files and match.how != BY_HAND]
        if lacking and not optional:
            raise self.ask_about_missing(lacking)
        users = defaultdict(list)
        for image, match in pairs:
            if len(match.files) > 1:
                raise self.ask_about_double(image, match)
            if match.files and match.how != BY_HAND:
                users[match.files[0]].append(image)
        for match in self.matches:
            if match.partial and not shared:
                raise self.ask_about_shared(match.files[0], users[match.files[0]])
        for path, images in users.items():
            # Unlike a design, a head's motion is never the same in two runs.
            if self.column == "confounds" and len(images) > 1:
                raise self.ask_about_shared(path, images)

    def account_for_unused(self, inputs: Inputs, ask: bool) -> None:
        """A file that fits no image may be the only sign that an image is missing."""
        unused = self.unused()
        if not unused:
            return
        skipped = [path for path in self.source.skip_files if is_image(path)]
        every_image = [*self.images, *skipped]
        overruled = {path for match in match_files(every_image, self.files) for path in match.files}
        strays = []
        for path in unused:
            if path in overruled:
                inputs.left_out.append((path, f"its run is left out, or has another {self.noun} by hand"))
            elif ask:
                strays.append(path)
            else:
                inputs.left_out.append((path, "it is no image's own"))
        if strays:
            raise Question(
                f"{self._names(strays)}: no image has a name that fits this {self.noun}. Is an image missing?",
                {"Go on without it": skipping(self.source, strays)},
                hint="Add the image, or leave the file out (--skip-files).",
            )


def pair(
    images: Sequence[Path],
    files: Sequence[Path],
    column: str,
    source: Source,
    inputs: Inputs,
    *,
    shared: bool = False,
    optional: bool = False,
    ask_unused: bool = True,
) -> list[Path | None]:
    """Each image's one file, or a `Question` that names the file. The matches are recorded for the plan's table.

    Parameters
    ----------
    column : the plan's column: events, confounds or mask. Any other word serves in messages alone.
    shared : whether one file may serve several images without saying so, as a subject's mask does.
    optional : whether an image may have none. Otherwise only the analyst can choose none.
    ask_unused : whether a file that fits no image is a question. Otherwise it goes to `inputs.left_out`.
    """
    pairing = _Pairing(images, files, column, source)
    pairing.check(shared, optional)
    pairing.account_for_unused(inputs, ask_unused)
    paired = [match.files[0] if match.files else None for match in pairing.matches]
    if column == "events" and not optional and None in paired:
        raise InputError(f"{images[paired.index(None)]}: a run cannot do without events. Leave it out instead.")
    for image, match in zip(images, pairing.matches, strict=True):
        inputs.record(column, image, Cell(match.files, match.how))
    return paired
