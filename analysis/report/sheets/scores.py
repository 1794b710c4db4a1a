"""How results are named and their scores written."""

from ...results.description import BASELINE, CONFOUNDS, NESTED
from ...results.methods import title_of
from ...results.results import Evaluation, Results
from ..charts import Chart, Level, Listing

Items = list[Chart | Listing]


def name_of(results: Results, evaluation: Evaluation) -> str:
    parts = [title_of(evaluation.selector)]
    if evaluation.selector not in (BASELINE, CONFOUNDS, NESTED, "coarse"):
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
    return f"{score:.2f}".replace("-", "−") if results.continuous else f"{score:.1%}"


def baseline_of(results: Results, classifier: str, name: str = BASELINE) -> Evaluation | None:
    return next((e for e in results.evaluations if (e.selector, e.classifier) == (name, classifier)), None)


def reference_levels(results: Results, classifier: str) -> list[Level]:
    factor = axis_of(results)[1]
    levels = [Level("chance", factor * results.chance)]
    if baseline := baseline_of(results, classifier):
        levels.append(Level("all voxels", factor * baseline.score, "text"))
    return levels
