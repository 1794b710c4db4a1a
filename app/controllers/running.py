"""Opening data and running analyses: starts the jobs, and puts what they give into the session."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ...analysis import run as engine
from ...analysis.core.cluster import on_cluster
from ...analysis.core.errors import Question
from ...analysis.data.dataset import Dataset
from ...analysis.data.source import GREY_MATTER, Source
from ...analysis.importing.download import download_haxby
from ...analysis.importing.load import with_atlas
from ...analysis.report.layers import (
    Layer,
    Style,
    cohort_layers,
    data_layers,
    file_layer,
    mask_layer,
    result_layers,
    viewing_box,
    volume_layer,
)
from ...analysis.report.sheets.methods import GRID_CELL, grid_cell
from ...analysis.report.sheets.subjects import SUBJECT
from ...analysis.results.description import EXAMPLE, Analysis
from ...analysis.results.results import Results
from ...analysis.running.work import Memory
from ...analysis.space.grid import same_geometry
from ..jobs import Jobs
from ..state.cell import on_change
from ..state.session import Session

_WITHOUT_REST = Analysis().selectors


class Workflow:
    def __init__(self, session: Session, jobs: Jobs, say: Callable[[str], None]) -> None:
        self.session, self.jobs, self._say = session, jobs, say
        self._memory = Memory()
        session.settings.changed.connect(self._recut)
        self._subject_shown: object = None
        on_change([session.choices, session.cohort], self._show_subject)
        on_change([session.choices, session.results], self._show_grid_cell)
        on_change([session.dataset, session.settings, session.more_counts], self._estimate)

    def open_source(
        self,
        source: Source,
        settings: Analysis | None = None,
        then: Callable[[], None] = lambda: None,
        asked: Callable[[Question], object] | None = None,
    ) -> None:
        """Load data. What is open stays open until the new data has loaded whole."""
        self._open(lambda: engine.open_data(source), settings, then, asked)

    def _open(
        self,
        load: Callable[[], Dataset],
        settings: Analysis | None,
        then: Callable[[], None],
        asked: Callable[[Question], object] | None,
    ) -> None:
        def work() -> tuple[Dataset, list[Layer]]:
            dataset = load()
            return dataset, data_layers(dataset)

        def done(loaded: tuple[Dataset, list[Layer]]) -> None:
            self.adopt(*loaded, settings)
            then()

        self._say("")
        self.jobs.start("data", work, done, title="Opening the data", asked=asked)

    def adopt(self, dataset: Dataset, layers: list[Layer], settings: Analysis | None) -> None:
        session = self.session
        for key in ("run", "subject", "volume", "cell", "estimate"):
            self.jobs.stop(key)
        self._memory = Memory()
        session.display.reset(box := viewing_box(dataset.grid, layers))
        session.cohort.set(None)
        session.results.set(None)
        session.pins.set(())
        session.choices.set({})
        if settings:
            session.more_counts.set(settings.k[1:])
        session.k.set(min(settings.k[0] if settings else session.k.value, dataset.n_voxels))
        session.cursor.set(dataset.grid.nearest_inside(box.mean(axis=1).round()))
        session.settings.set(self._suited(dataset, settings))
        session.dataset.set(dataset)
        session.display.set_group("data", layers)

    def _suited(self, dataset: Dataset, given: Analysis | None) -> Analysis:
        """The settings for newly opened data: the analyst's, as far as they still apply."""
        settings, before = given or self.session.settings.value, self.session.dataset.value
        same_conditions = before is not None and before.conditions.keys() == dataset.conditions.keys()
        if not given and not same_conditions:
            rest = next((name for name in dataset.conditions if name.casefold() == dataset.source.gap_label), "")
            selectors = EXAMPLE.selectors if rest else _WITHOUT_REST
            settings = Analysis(
                rest=rest, selectors=selectors, classifiers=("ridge" if dataset.source.continuous else "svm",)
            )
        if not given:
            columns = [name for name in settings.protocol.covariates if name in dataset.samples]
            settings = settings.replace(protocol=settings.protocol.replace(covariates=columns))
        return settings.replace(
            classes=settings.classes or [name for name in dataset.conditions if name != settings.rest]
        )

    def open_example(self) -> None:
        self.open_source(EXAMPLE.data, EXAMPLE, self.run)

    def open_haxby(self) -> None:
        self._say("")
        self.jobs.start("data", download_haxby, self.open_source, title="Downloading the Haxby study")

    def edit_source(self, changes: dict[str, Any]) -> None:
        """Change the space or the atlas, which needs no image to be read again."""
        dataset = self.session.dataset.value
        assert dataset
        source = dataset.source.replace(**changes)
        if self.session.cohort.value:
            self._say("To change this for all the subjects, use File ▸ Change the data's settings.")
            self.session.dataset.changed.emit()
            return
        if source.regions or (source.mask == GREY_MATTER and "space" in changes):
            self._say("The mask depends on this. Clear the chosen regions, or the grey-matter mask, first.")
            self.session.dataset.changed.emit()
            return

        def work() -> tuple[Dataset, list[Layer]]:
            changed = with_atlas(dataset, source)
            return changed, data_layers(changed)

        self._say("")
        self.jobs.start("data", work, lambda loaded: self._swap(*loaded), title="Reading the atlas")

    def _swap(self, dataset: Dataset, layers: list[Layer]) -> None:
        """Take a data set that has the same voxels as the open one, and keep the results."""
        session, results = self.session, self.session.results.value
        was_running = self.jobs.busy("run")
        self.jobs.stop("run")
        self._memory = Memory()
        session.display.box = viewing_box(dataset.grid, layers)
        session.results.set(results and results.on(dataset))
        session.dataset.set(dataset)
        session.display.set_group("data", layers)
        if was_running:
            self.run()

    def run(self) -> None:
        dataset, description = self.session.dataset.value, self.session.description()
        if len(description.classes) < 2 and not description.data.continuous:
            self._say("Tick at least two conditions in the Data panel.")
            return
        wherever = on_cluster(self.session.scheduler.value)
        if description.data.each_subject:
            self._say("")
            tell = partial(self.jobs.relay, self.session.cohort.set)
            self.jobs.start(
                "run",
                wherever(lambda: engine.run_each_subject(description, tell)),
                self.session.cohort.set,
                title="Running",
            )
            return
        layers: list[Layer] = []
        memory = self._memory

        def with_layers(results: Results) -> tuple[Results, list[Layer]]:
            layers[:] = result_layers(results, layers)
            return results, list(layers)

        def work() -> tuple[Results, list[Layer]]:
            return with_layers(
                engine.run(description, dataset, lambda part: self.jobs.relay(self.show, with_layers(part)), memory)
            )

        self._say("")
        self.jobs.start("run", wherever(work), self.show, title="Running")

    def show(self, found: tuple[Results, list[Layer]]) -> None:
        results, layers = found
        session, first = self.session, not any(layer.selection for layer in self.session.display.group("results"))
        session.results.set(results)
        if layers != session.display.group("results"):
            session.display.set_group("results", layers)
        if first and results.shown:
            session.go_to(next(iter(results.shown.values())).ranking.order[0])

    def _show_subject(self) -> None:
        """Of subjects who went one by one, the slices and panels show the chosen one."""
        session = self.session
        if not (cohort := session.cohort.value):
            return
        results = cohort.members.get(session.choices.value.get(SUBJECT, ""), cohort.first)
        if (cohort, results) == self._subject_shown:
            return
        self._subject_shown = (cohort, results)

        def work() -> tuple[list[Layer], list[Layer]]:
            return data_layers(results.dataset), result_layers(results) + cohort_layers(cohort, results.dataset.grid)

        def done(layers: tuple[list[Layer], list[Layer]]) -> None:
            if results is not session.results.value:
                session.display.reset(viewing_box(results.dataset.grid, layers[0]))
                session.pins.set(())
                session.replace_data(results)
                session.display.set_group("data", layers[0])
            self.show((results, layers[1]))

        self.jobs.start("subject", work, done)

    def _recut(self) -> None:
        """A threshold moves on the ranking that is already there."""
        if self.session.cohort.value:
            return
        results, display = self.session.results.value, self.session.display
        if (
            results
            and not self.jobs.busy("run")
            and (recut := results.recut(self.session.settings.value)) is not results
        ):
            self.show((recut, result_layers(recut, display.group("results"))))

    def _estimate(self) -> None:
        self.session.estimate.set(0.0)
        if (dataset := self.session.dataset.value) and dataset.conditions:
            description = self.session.description()
            # A design that cannot run has no estimate. Run says why.
            self.jobs.start(
                "estimate", lambda: engine.estimate(description, dataset), self.session.estimate.set, lambda _: None
            )

    def _show_grid_cell(self) -> None:
        if GRID_CELL not in self.session.choices.value:
            return
        view = self.session.view()

        def work() -> list[Layer]:
            cell = grid_cell(view)
            return [mask_layer(cell[0], view.dataset.grid, cell[1], "#ffe14d", Style(outline=True))] if cell else []

        self.jobs.start("cell", work, lambda layers: self.session.display.set_group("cell", layers))

    def show_volume(self, number: int) -> None:
        """Put one volume, counted from 1, in place of the mean image; 0 brings the mean back."""
        dataset, display = self.session.dataset.value, self.session.display
        assert dataset
        image, *others = display.group("data")

        def work() -> Layer:
            return volume_layer(dataset, number - 1, image) if number else data_layers(dataset)[0]

        self.jobs.start("volume", work, lambda layer: display.set_group("data", [layer, *others]))

    def add_layer(self, path: Path) -> None:
        dataset, display = self.session.dataset.value, self.session.display
        assert dataset

        def done(layer: Layer) -> None:
            display.set_group("files", [*(old for old in display.group("files") if old.name != layer.name), layer])

        def place(layer: Layer) -> None:
            if self.session.dataset.value and same_geometry(
                self.session.dataset.value.grid.geometry, dataset.grid.geometry
            ):
                done(replace(layer, path=path.absolute()))

        self.jobs.start(f"layer {path}", lambda: file_layer(path, dataset.grid), place, title=f"Reading {path.name}")
