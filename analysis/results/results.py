"""What an analysis found."""

from dataclasses import dataclass, field, replace
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from propcache import cached_property

from ..core.arrays import Array, Table
from ..core.errors import InputError
from ..data.dataset import Dataset
from ..data.design import Design
from ..evaluation.cross_validation import HeldOut
from ..evaluation.metrics import Metric, metric_for, p_value
from ..evaluation.protocol import block_averaging
from ..evaluation.stability import Stability
from ..evaluation.t_map import TMap
from ..model import Weights
from ..selectors import SELECTORS
from ..selectors.base import Selector
from ..selectors.ranking import Ranking
from . import group, outputs, summary
from .answer import Answer
from .description import NESTED, Analysis
from .methods import cut_parameters, selector_of, title_of


@dataclass(frozen=True, eq=False)
class Selection:
    """One selector's ranking on all the data. It is descriptive: no accuracy comes from it."""

    selector: str
    ranking: Ranking
    own_count: int | None = None  # set if the selector cuts by a rule of its own, or searched for one count

    @property
    def method(self) -> type[Selector]:
        """The selector's class."""
        return SELECTORS[self.selector]

    def facts(self, k: int) -> dict[str, Any]:
        """What the method has to say of its best k voxels."""
        return self.method.facts(self.ranking, self.voxels(k))

    def count(self, k: int) -> int:
        return min(k, len(self.ranking.order)) if self.own_count is None else self.own_count

    def voxels(self, k: int) -> Array:
        return self.ranking.order[: self.count(k)]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """One selector, count and classifier, cross-validated. Arrays follow `Results.held_out`."""

    selector: str
    k: int
    classifier: str
    score: float  # balanced accuracy or, for numbers, R²
    predicted: Array
    scores: Array
    stability: Stability | None = None  # None for the whole brain
    weights: Weights | None = None  # of a linear classifier, trained on all the data
    null: Array | None = None  # the score under each permutation
    null_stability: float | None = None  # the mean stability index in the first permutations
    p_corrected: float | None = None  # over all the results that are compared

    def __repr__(self) -> str:
        return f"<Evaluation: {self.name}, score {self.score:.3f}>"

    @property
    def balanced_accuracy(self) -> float | None:
        return None if self.predicted.dtype.kind == "f" else self.score

    @property
    def p_value(self) -> float | None:
        return None if self.null is None else float(p_value(self.score, self.null))

    @property
    def key(self) -> tuple[str, int, str]:
        return self.selector, self.k, self.classifier

    @property
    def name(self) -> str:
        """Such as anova_k50_svm: its column in the tables, and the start of its maps' names."""
        return f"{self.selector}_k{self.k}_{self.classifier}"


@dataclass(frozen=True, eq=False)
class Significance:
    shuffled: str  # what the permutations exchange
    least_p: float  # that the design allows
    voxel_p: dict[str, Array] = field(default_factory=dict)  # family-wise, by the map's name
    meaning: str = ""  # what the p-value is about, in a sentence; 0.2.0 and earlier did not record it
    # By selector, shuffles x voxels: its best on all the data in the first shuffles. Slow selectors have none.
    null_voxels: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Population:
    """Conditions x voxels, in the input's units: after detrending, before z-scoring."""

    mean: Array
    deviation: Array


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """What an analysis found, for one subject or many.

    Attributes
    ----------
    scores : DataFrame
        A row for each entry of summary.json. With `subjects`, these are the means over them.
    maps, masks, tables : mappings
        nibabel images and DataFrames, by the names of their files in the results folder.
    evaluations : tuple of Evaluation
        Each selector, k and classifier, with its predictions. With `subjects` it is empty: each has their own.
    subjects : dict of Results
        If the subjects were analysed one by one, each one's results. `subject_scores` has their scores in one table.
    failures : dict
        By subject, why they were left out.

    Examples
    --------
    >>> results = run.open_results("results")
    >>> results.scores[["selector", "k", "balanced_accuracy"]]
    >>> results.maps["anova_scores"].to_filename("scores.nii.gz")
    """

    analysis: Analysis
    # With `subjects`, these three are the first one's. They give the classes, and the grid of the group's maps.
    dataset: Dataset
    design: Design
    held_out: HeldOut
    notices: tuple[str, ...] = ()
    selections: dict[str, Selection] = field(default_factory=dict)
    evaluations: tuple[Evaluation, ...] = ()
    curves: dict[str, Table] = field(default_factory=dict)  # by selector: the accuracy of its further cuts
    population: Population | None = None
    t_map: TMap | None = None
    significance: Significance | None = None
    picks: Table | None = None  # what the nested choice took in each fold
    search: tuple[str, Array] | None = None  # while a genetic search runs: its name, and its bounds so far
    more_inputs: dict[str, str] = field(default_factory=dict)  # checksums of files that are not the data set's
    complete: bool = False
    saved_means: Table | None = None  # `voxel_means` of every voxel, if a table lists some whose data is not saved
    versions: dict[str, str] = field(default_factory=dict)  # of what made them; 0.2.0 and earlier recorded none
    resolved: dict[str, dict[str, Any]] = field(default_factory=dict)  # by method: its automatic parameters
    precautions: tuple[str, ...] = ()  # what was done about the design, for the methods text
    # `Preprocessing.arrays()` on all the data, for new images. Format 1 has none.
    preprocessing: dict[str, Array] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)  # by question
    subjects: dict[str, "Results"] = field(default_factory=dict)  # each with the data of its selected voxels only
    failures: dict[str, str] = field(default_factory=dict)
    waiting: tuple[str, ...] = ()  # the subjects who have not finished; 0.2.0 and earlier did not record them

    @classmethod
    def of_subjects(
        cls,
        analysis: Analysis,
        subjects: dict[str, "Results"],
        failures: dict[str, str],
        waiting: tuple[str, ...],
        complete: bool,
    ) -> "Results":
        """The results of subjects who were analysed one by one. At least one must have finished."""
        first = next(iter(subjects.values()))
        answers = {}
        for question in first.answers:
            by_subject = {subject: results.answers[question] for subject, results in subjects.items()}
            answers[question] = group.combine_answers(question, by_subject)
        return cls(
            analysis,
            first.dataset,
            first.design,
            first.held_out,
            more_inputs={path: value for results in subjects.values() for path, value in results.inputs.items()},
            complete=complete,
            versions=first.versions,
            answers=answers,
            subjects=subjects,
            failures=failures,
            waiting=waiting,
        )

    def __repr__(self) -> str:
        parts = ["a continuous label" if self.continuous else " vs ".join(self.design.classes)]
        if self.subjects:
            parts.append(group.count_text(self).lower())
        else:
            parts += [f"{self.n_samples:,} samples", f"{self.dataset.n_voxels:,} voxels"]
        parts.append(f"{len(self.scores):,} scores")
        if not self.complete:
            parts.append("unfinished")
        return f"<Results: {', '.join(parts)}>"

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each entry of summary.json. With `subjects`, the means over them."""
        return pd.DataFrame(summary.entries(self, details=False))

    @property
    def subject_scores(self) -> pd.DataFrame:
        """The `scores` of all the `subjects`, in one long table with a column `subject`."""
        if not self.subjects:
            raise InputError("These subjects were not analysed one by one: set each_subject=True in the Source.")
        return group.stack({subject: results.scores for subject, results in self.subjects.items()})

    @property
    def tables(self) -> outputs.Outputs[pd.DataFrame]:
        """DataFrames, by the names of the files in tables/."""
        return outputs.named_tables(self)

    @property
    def maps(self) -> outputs.Outputs[nib.Nifti1Image]:
        """Images, by the names of the files in maps/."""
        return outputs.named_maps(self)

    @property
    def masks(self) -> outputs.Outputs[nib.Nifti1Image]:
        """Images, by the names of the files in masks/."""
        return outputs.named_masks(self)

    @property
    def first_subject(self) -> "Results":
        """The first of `subjects` or, if there are none, these results."""
        return next(iter(self.subjects.values()), self)

    def require_one_subject(self) -> None:
        """Refuse many subjects' results, which have no one selection or classifier."""
        if self.subjects:
            raise InputError("These are many subjects' results. Choose one: each has a folder under subjects.")

    @property
    def version(self) -> str | None:
        """The Voxelsieve that made the results, if that is known."""
        return self.versions.get("voxelsieve")

    @property
    def n_permutations(self) -> int:
        """How many have run."""
        return max((len(found.null) for found in self.evaluations if found.null is not None), default=0)

    @property
    def permutations_finished(self) -> bool:
        """Whether all that were asked for have run."""
        return self.n_permutations >= self.analysis.protocol.permutations

    @property
    def inputs(self) -> dict[str, str]:
        return self.dataset.checksums | self.more_inputs

    @property
    def n_samples(self) -> int:
        """What the classifier is given: blocks, if they are averaged."""
        if self.subjects:
            return sum(results.n_samples for results in self.subjects.values())
        averaged = block_averaging(self.analysis.data, self.analysis.protocol) != "no"
        return len(np.unique(self.design.block[self.design.class_rows]) if averaged else self.design.class_rows)

    @property
    def chance(self) -> float:
        return 0.0 if self.continuous else 1 / self.design.n_classes

    @property
    def continuous(self) -> bool:
        return self.design.target is not None

    @property
    def metric(self) -> Metric:
        """What the evaluations' scores are."""
        return metric_for(self.continuous)

    def title_of(self, name: str) -> str:
        """The title of one of `selections`. A selector that searched once for each count has several."""
        selection = self.selections[name]
        if name == selection.selector:
            return title_of(name)
        return f"{title_of(selection.selector)} ({selection.own_count})"

    @cached_property
    def shown(self) -> dict[str, Selection]:
        """The selections that have a map: all but the baselines."""
        return {name: found for name, found in self.selections.items() if not SELECTORS[found.selector].baseline}

    def at(self, k: int) -> dict[str, Selection]:
        """One shown selection for each selector. Of searches for several counts, the one nearest to k."""
        nearest_last = sorted(self.shown.values(), key=lambda found: -abs(found.count(k) - k))
        chosen = {found.selector: found for found in nearest_last}
        return {found.selector: chosen[found.selector] for found in self.shown.values()}

    def on(self, dataset: Dataset) -> "Results":
        """The same results, on the same voxels under another atlas. Those that used the atlas go out of date."""
        notices = (*dataset.notices, *(notice for notice in self.notices if notice not in self.dataset.notices))
        used = any(SELECTORS[found.selector].uses_atlas for found in self.selections.values())
        analysis = self.analysis if used else self.analysis.replace(data=dataset.source)
        return replace(self, dataset=dataset, analysis=analysis, notices=notices)

    def rejoined(self, dataset: Dataset, analysis: Analysis) -> "Results":
        """Saved results on their whole data again, which `analysis` has found."""
        same = np.array_equal(dataset.grid.ijk, self.dataset.grid.ijk) and np.array_equal(
            dataset.labels, self.dataset.labels
        )
        if not same or sorted(dataset.checksums.values()) != sorted(self.dataset.checksums.values()):
            raise InputError("The inputs no longer give the data that these results were made from.")
        return replace(self, dataset=dataset, analysis=analysis)

    def recut(self, wanted: Analysis) -> "Results":
        """The results under the thresholds of `wanted`, with no refit. Accuracies that no longer hold are dropped."""
        results = self
        for name, cut in cut_parameters(self.analysis).items():
            own, value = self.analysis.parameters.get(name, {}), wanted.parameters.get(name, {}).get(cut)
            if name in self.selections and value != own.get(cut):
                values = {key: each for key, each in (own | {cut: value}).items() if each is not None}
                analysis = results.analysis.replace(parameters=results.analysis.parameters | {name: values})
                selector, ranking = selector_of(analysis, name), self.selections[name].ranking
                selection = Selection(name, ranking, selector.n_selected(ranking) if selector.ignores_k else None)
                kept = tuple(
                    replace(e, p_corrected=None) for e in results.evaluations if e.selector not in (name, NESTED)
                )
                selections = results.selections | {name: selection}
                results = replace(results, analysis=analysis, selections=selections, evaluations=kept, complete=False)
        return results

    def cuts(self) -> list[tuple[Selection, int]]:
        """Every selection with each count that was asked of it."""
        return [
            (selection, count)
            for selection in self.selections.values()
            for count in dict.fromkeys(selection.count(k) for k in self.analysis.k)
        ]

    def method_facts(self) -> dict[str, dict[str, Any]]:
        """By selection, for the methods that have any: their own facts, at the largest count."""
        facts = {name: selection.facts(max(self.analysis.k)) for name, selection in self.selections.items()}
        return {name: values for name, values in facts.items() if values}

    def frequencies(self) -> dict[tuple[str, int], Stability]:
        """By selector and count. Classifiers share their selections."""
        return {(found.selector, found.k): found.stability for found in self.evaluations if found.stability}

    def evaluation(self, selector: str, k: int | None = None, classifier: str | None = None) -> Evaluation:
        """The first evaluation that matches."""
        for found in self.evaluations:
            if found.selector == selector and k in (None, found.k) and classifier in (None, found.classifier):
                return found
        raise KeyError((selector, k, classifier))
