"""Steps that cross-validate."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..evaluation import metrics
from ..evaluation.cross_validation import Outcome, cross_validate, fits_for, top_voxels
from ..evaluation.stability import Stability
from ..results.results import Evaluation, Results
from ..selectors.base import Selector
from .work import Step, Work


def _measures(results: Results, outcome: Outcome) -> dict[str, Any]:
    """Jin's four measures. Of two classes the first counts as positive; of more, each does in turn."""
    n_classes, truth = results.design.n_classes, results.held_out.truth
    counts, positive = metrics.confusion(truth, outcome.predicted, n_classes), slice(1 if n_classes == 2 else None)
    accuracy = metrics.balanced_accuracy(truth, outcome.predicted) if any(outcome.sizes) else np.nan
    found = {
        "sensitivity": metrics.sensitivity(counts)[positive].mean(),
        "specificity": metrics.specificity(counts)[positive].mean(),
        "ppv": metrics.positive_predictive_value(counts)[positive].mean(),
    }
    # A fold with no voxel answers with one class. That is chance for accuracy, but would skew the others.
    others = found if all(outcome.sizes) else dict.fromkeys(found, np.nan)
    return {"mean_voxels": np.mean(outcome.sizes), "balanced_accuracy": accuracy} | others


def _evaluate(work: Work, selectors: list[Selector], results: Results) -> Results:
    choose = top_voxels(selectors, work.analysis.k, work.rank, variants=True)
    evaluations, curves = [], dict[str, list[dict[str, Any]]]()
    for (cut, index), outcome in cross_validate(work.study, choose, work.classifiers).items():
        classifier = work.classifiers[index].name
        if cut.variant:
            curves.setdefault(cut.selector, []).append(
                {**dict(cut.variant), "classifier": classifier} | _measures(results, outcome)
            )
        else:
            accuracy = metrics.balanced_accuracy(results.held_out.truth, outcome.predicted)
            count = cut.k or results.selections[cut.selector].count(0)
            stability = (
                Stability.of(outcome.voxels, results.dataset.n_voxels) if any(map(len, outcome.voxels)) else None
            )
            evaluations.append(
                Evaluation(cut.selector, count, classifier, accuracy, outcome.predicted, outcome.scores, stability)
            )
    order = [selector.name for selector in work.selectors]
    ordered = sorted([*results.evaluations, *evaluations], key=lambda found: order.index(found.selector))
    tables = {name: pd.DataFrame(rows) for name, rows in curves.items()}
    return replace(results, evaluations=tuple(ordered), curves=results.curves | tables)


def fold_seconds(work: Work, selectors: list[Selector]) -> float:
    """Roughly what one fold takes."""
    dataset, counts = work.study.dataset, work.analysis.k
    total = 3e-9 * dataset.values.size * work.study.folds[0].cuts_run
    for selector in selectors:
        total += sum(work.fit_seconds(fit) for fit, _ in fits_for(selector, counts))
        # A series' whole-brain Gram matrix is computed once for all the folds.
        everything = dataset.n_voxels // (len(work.study.folds) if dataset.kind == "series" else 1)
        total += sum(map(work.classify_seconds, [everything] if selector.baseline else counts))
    return total


def evaluation_step(work: Work, selectors: list[Selector]) -> Step:
    title = selectors[0].title if len(selectors) == 1 else "Cross-validation"
    return Step(title, len(work.study.folds) * fold_seconds(work, selectors), partial(_evaluate, work, selectors))
