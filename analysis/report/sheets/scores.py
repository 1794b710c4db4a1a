"""How results are named and their scores written."""

from ...results.description import BASELINE, NESTED
from ...results.findings import Evaluation
from ...results.methods import title_of
from ...results.results import Results
from ...selectors import GRADED_RANKING, SELECTORS
from ..charts import Chart, Level, Listing

Items = list[Chart | Listing]


def graded_name(selector: str, classifier: str) -> str:
    """The name of a classifier that has no k, with its ranking if that is not the usual one."""
    if selector == GRADED_RANKING:
        return title_of(classifier)
    return f"{title_of(selector)}, {title_of(classifier).lower()}"


def name_of(results: Results, evaluation: Evaluation) -> str:
    """Such as "ANOVA, 50", with the classifier if there are several."""
    if evaluation.uses_ranking and evaluation.selector != NESTED:
        return graded_name(evaluation.selector, evaluation.classifier)
    parts = [title_of(evaluation.selector)]
    if evaluation.selector in SELECTORS and not SELECTORS[evaluation.selector].baseline:
        parts.append(f"{evaluation.k:,}")
    if len(results.analysis.classifiers) > 1 and evaluation.selector != NESTED:
        parts.append(title_of(evaluation.classifier))
    return ", ".join(parts)


def axis_of(results: Results) -> tuple[str, int]:
    """The score's name, and what to multiply it by."""
    if results.metric.percent:
        return f"{results.metric.title} (%)", 100
    return results.metric.title, 1


def score_text(results: Results, score: float) -> str:
    """A score as it is shown: 93.5% or −0.12."""
    if results.metric.percent:
        return f"{score:.1%}"
    return f"{score:.2f}".replace("-", "−")


def baseline_of(results: Results, classifier: str, name: str = BASELINE) -> Evaluation | None:
    """A classifier's evaluation on all the voxels, or on another reference such as the confounds."""
    for evaluation in results.evaluations:
        if evaluation.selector == name and evaluation.classifier == classifier:
            return evaluation
    return None


def reference_levels(results: Results, classifier: str) -> list[Level]:
    """The lines at chance and at the score of all voxels."""
    _, factor = axis_of(results)
    levels = [Level("chance", factor * results.chance)]
    baseline = baseline_of(results, classifier)
    if baseline:
        levels.append(Level("all voxels", factor * baseline.score, "text"))
    return levels
