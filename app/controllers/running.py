"""Running analyses: starts the jobs, and puts what they give into the session."""

from ...analysis import run as engine
from ...analysis.core.cluster import on_cluster
from ...analysis.report.layers import (
    Layer,
    data_layers,
    group_layers,
    result_layers,
    viewing_box,
)
from ...analysis.report.sheets.subjects import SUBJECT
from ...analysis.results.results import Results
from ...analysis.running.work import Memory
from ..jobs import Jobs
from ..state.cell import on_change
from ..state.session import Session


class Running:
    """Runs the session's description, and keeps its results, their layers and the estimate of time current."""

    def __init__(self, session: Session, jobs: Jobs) -> None:
        self.session, self.jobs = session, jobs
        self._show_problem = session.messages.problem.emit
        self._memory = Memory()
        session.settings.changed.connect(self._recut)
        self._subject_shown: object = None
        on_change([session.choices, session.group], self._show_subject)
        on_change([session.dataset, session.settings, session.more_counts], self._estimate)

    def clear_cache(self) -> None:
        """Let go of all that was kept for the open data, which is about to be replaced."""
        self._memory = Memory()
        self._subject_shown = None

    def can_run(self) -> bool:
        """Whether there is labelled data, and no run is under way."""
        dataset = self.session.dataset.value
        if dataset is None or not dataset.conditions or self.jobs.busy("run"):
            return False
        return dataset.saved_voxels is None or self.session.group.value is not None

    def has_finished(self) -> bool:
        """Whether there are results, and no run is adding to them."""
        return self.session.results.value is not None and not self.jobs.busy("run")

    def run(self) -> None:
        """Start the analysis. Partial results show as they arrive."""
        dataset, description = self.session.dataset.value, self.session.description()
        if len(description.classes) < 2 and not description.data.continuous:
            self._show_problem("Tick at least two conditions in the Data panel.")
            return
        wherever = on_cluster(self.session.scheduler.value)
        if description.data.each_subject:
            dataset = None  # It is only one subject's.
        layers: list[Layer] = []
        memory = self._memory

        def with_layers(results: Results) -> tuple[Results, list[Layer]]:
            layers[:] = result_layers(results, layers)
            return results, list(layers)

        def work() -> tuple[Results, list[Layer]]:
            return with_layers(
                engine.run(description, dataset, lambda part: self.jobs.relay(self.show, with_layers(part)), memory)
            )

        self._show_problem("")
        self.jobs.start("run", wherever(work), self.show, title="Running")

    def show(self, found: tuple[Results, list[Layer]]) -> None:
        """Put results and their layers into the session. The first selection moves the cursor to its best voxel."""
        results, layers = found
        if results.subjects:
            if self.session.group.value is None:
                self.session.panel.set("Subjects")
            self.session.group.set(results)
            return
        session, first = self.session, not any(layer.selection for layer in self.session.display.group("results"))
        session.results.set(results)
        if layers != session.display.group("results"):
            session.display.set_group("results", layers)
        if first and results.shown:
            session.go_to(next(iter(results.shown.values())).ranking.order[0])

    def _show_subject(self) -> None:
        """Of subjects who went one by one, the slices and panels show the chosen one."""
        session = self.session
        if not (group := session.group.value):
            return
        results = group.subjects.get(session.choices.value.get(SUBJECT, ""), group.first_subject)
        if (group, results) == self._subject_shown:
            return
        self._subject_shown = (group, results)

        def work() -> tuple[list[Layer], list[Layer]]:
            return data_layers(results.dataset), result_layers(results) + group_layers(group, results.dataset.grid)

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
        if self.session.group.value:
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
