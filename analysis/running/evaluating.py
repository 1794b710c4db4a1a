"""Steps that cross-validate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core import progress
from ..core.parallel import parallel_map
from ..data.covariates import read_covariates
from ..data.dataset import RUN_CONFOUND
from ..data.groups import group_means
from ..evaluation import metrics
from ..evaluation.cross_validation import Cut, Outcome, cross_validate, cross_validate_columns, fits_for, top_voxels
from ..evaluation.nested import Candidates
from ..evaluation.split_half import split_half_indices
from ..evaluation.stability import Stability
from ..model import Model
from ..results.description import CONFOUNDS, NESTED
from ..results.methods import tuned_versions
from ..results.results import Evaluation, Results
from ..selectors.base import Selector
from .work import Step, Work

_MOST_HALVINGS = 5


def _evaluation(
    results: Results, selector: str, k: int, classifier: str, outcome: Outcome, by_halving: Sequence[float] = ()
) -> Evaluation:
    stability = Stability.of(outcome.voxels, by_halving) if any(map(len, outcome.voxels)) else None
    score = metrics.score(results.held_out.truth, outcome.predicted)
    return Evaluation(selector, k, classifier, score, outcome.predicted, outcome.scores, stability)


def count_of(cut: Cut, results: Results) -> int:
    """A cut of the selector's own goes by the number of voxels that it keeps on all the data."""
    return cut.k or results.selections[cut.selector].count(0)


def _measures(results: Results, outcome: Outcome) -> dict[str, Any]:
    """Jin's four measures. Of two classes the first counts as positive; of more, each does in turn."""
    n_classes, truth = results.design.n_classes, results.held_out.truth
    counts, positive = metrics.confusion(truth, outcome.predicted, n_classes), slice(1 if n_classes == 2 else None)
    accuracy = metrics.balanced_accuracy(truth, outcome.predicted) if any(outcome.sizes) else np.nan
    measures = {
        "sensitivity": metrics.sensitivity,
        "specificity": metrics.specificity,
        "ppv": metrics.positive_predictive_value,
    }
    # A fold with no voxel answers with one class. That is chance for accuracy, but would skew the others.
    others = {
        name: measure(counts)[positive].mean() if all(outcome.sizes) else np.nan for name, measure in measures.items()
    }
    return {"mean_voxels": np.mean(outcome.sizes), "balanced_accuracy": accuracy} | others


def _with_weights(work: Work, results: Results, found: Evaluation) -> Evaluation:
    classifier = next(each for each in work.classifiers if each.name == found.classifier)
    selector = next((each for each in work.compared if each.name == found.selector), None)
    if not (classifier.linear and found.k and found.selector in work.analysis.selectors and selector):
        return found
    if selector.groups(work.study.training) is not None:
        return found
    voxels = (results.at(found.k) | results.selections)[found.selector].voxels(found.k)
    data = work.study.everything
    model = Model.fit(classifier, data.features.of_voxels(voxels), data.preprocessing)
    return replace(found, weights=model.weights())


def _stability_indices(work: Work, selectors: list[Selector]) -> dict[Cut, list[float]]:
    selecting = [selector.without_extras() for selector in selectors if not selector.baseline]
    # A halving costs about as much as one fold's selection, and stability should add little to the wait.
    n_halvings = min(max(len(work.study.folds) // 4, 1), _MOST_HALVINGS)
    if any(selector.slow for selector in selecting):
        n_halvings = 1
    return split_half_indices(work.study, selecting, work.analysis.k, n_halvings, work.rank, "half")


def _evaluate(work: Work, selectors: list[Selector], results: Results) -> Results:
    choose = top_voxels(selectors, work.analysis.k, work.rank, variants=True)
    evaluations, curves = [], dict[str, list[dict[str, Any]]]()
    share = 1 / (len(work.study.folds) + 1)
    with progress.part(1 - share):
        outcomes = cross_validate(work.study, choose, work.classifiers)
    with progress.part(share, "stability"):
        indices = _stability_indices(work, selectors)
    for (cut, index), outcome in outcomes.items():
        classifier = work.classifiers[index].name
        if cut.variant:
            row = {**dict(cut.variant), "classifier": classifier} | _measures(results, outcome)
            curves.setdefault(cut.selector, []).append(row)
        else:
            k = count_of(cut, results)
            evaluations.append(_evaluation(results, cut.selector, k, classifier, outcome, indices.get(cut, ())))
    evaluations = parallel_map(partial(_with_weights, work, results), evaluations)
    order = [selector.name for selector in work.selectors]
    ordered = sorted([*results.evaluations, *evaluations], key=lambda found: order.index(found.selector))
    tables = {name: pd.DataFrame(rows) for name, rows in curves.items()}
    return replace(results, evaluations=tuple(ordered), curves=results.curves | tables)


def fold_seconds(work: Work, selectors: list[Selector]) -> float:
    """Roughly what one fold takes."""
    study, counts = work.study, work.analysis.k
    total = 3e-9 * study.dataset.values.size * (study.folds[0].cuts_run + bool(study.protocol.covariates))
    for selector in selectors:
        total += sum(work.fit_seconds(fit) for fit, _ in fits_for(selector, counts))
        # A series' whole-brain Gram matrix is computed once for all the folds.
        everything = study.dataset.n_voxels // (len(study.folds) if study.design.series else 1)
        total += sum(map(work.classify_seconds, [everything] if selector.baseline else counts))
    return total


def evaluation_step(work: Work, selectors: list[Selector]) -> Step:
    title = selectors[0].title if len(selectors) == 1 else "Cross-validation"
    n_fits = len(work.study.folds) + 1  # the two halves take about as long as one fold
    name = " ".join(["evaluate", *(selector.name for selector in selectors)])
    return Step(name, title, n_fits * fold_seconds(work, selectors), partial(_evaluate, work, selectors))


def _confounds_alone(work: Work, names: list[str], results: Results) -> Results:
    """The same folds and classifiers, with the confounds in place of the voxels."""
    study = work.study
    confounds = read_covariates(study.dataset.samples, names, study.design.codes >= 0)
    values, run = confounds.matrix, study.design.run
    # Cleaning takes each run's mean from the voxels, so where the head lay in a run must not count here either.
    of_runs = [index for index, name in enumerate(confounds.numeric_names) if name.startswith(RUN_CONFOUND)]
    values[:, of_runs] -= group_means(values[:, of_runs], run)[run]
    outcomes = cross_validate_columns(study, values, work.classifiers)
    evaluations = [
        _evaluation(results, CONFOUNDS, values.shape[1], classifier.name, outcome)
        for classifier, outcome in zip(work.classifiers, outcomes, strict=True)
    ]
    return replace(results, evaluations=(*results.evaluations, *evaluations))


def confound_steps(work: Work) -> Iterator[Step]:
    of_runs = [name for name in work.study.dataset.samples if name.startswith(RUN_CONFOUND)]
    if names := list(dict.fromkeys([*work.analysis.protocol.covariates, *of_runs])):
        yield Step(
            "confounds",
            "Confounds alone",
            len(work.study.folds) * work.classify_seconds(len(names)),
            partial(_confounds_alone, work, names),
        )


def candidates_of(work: Work) -> tuple[Candidates, list[str], list[str]] | None:
    """What the nested choice chooses among, with the descriptions of the selectors and of the classifiers."""
    if not (work.analysis.protocol.nested or work.analysis.protocol.tune):
        return None
    selector_names, selectors = zip(
        *(each for s in work.compared for each in tuned_versions(work.analysis, s.without_extras())), strict=True
    )
    names, classifiers = zip(
        *(each for c in work.classifiers for each in tuned_versions(work.analysis, c)), strict=True
    )
    return Candidates(selectors, work.analysis.k, classifiers), list(selector_names), list(names)


def _nested(
    work: Work, candidates: Candidates, selectors: list[str], classifiers: list[str], results: Results
) -> Results:
    for selector in candidates.selectors:
        selector.check(work.study.training)
    outcome, picks = candidates.evaluate(work.study)
    rows = [
        (fold, selectors[pick.selector], size, classifiers[pick.classifier], pick.inner_score)
        for fold, pick, size in zip(results.held_out.fold_names, picks, outcome.sizes, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["fold", "selector", "k", "classifier", "inner_score"])
    classifier = work.classifiers[0].name if len(work.classifiers) == 1 else NESTED
    found = _evaluation(results, NESTED, round(np.median(outcome.sizes)), classifier, outcome)
    return replace(results, evaluations=(found, *results.evaluations), picks=table)


def nested_steps(work: Work) -> Iterator[Step]:
    if found := candidates_of(work):
        versions = len(found[0].classifiers) / len(work.classifiers)
        seconds = len(work.study.folds) ** 2 * versions * fold_seconds(work, list(found[0].selectors))
        yield Step("nested", "Nested choice", seconds, partial(_nested, work, *found))
