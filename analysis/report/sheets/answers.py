"""The scores and tables of any question's `Answer`."""

from ...results.group import count_text
from ..charts import Listing, Sheet
from ..view import Empty, View
from .scores import Items


def answers_sheet(view: View) -> Sheet:
    """The chosen question's scores, and its tables beside them. Of many subjects, the means."""
    results = view.group or view.results
    if not results or not results.answers:
        raise Empty("Press Run. The answer appears here when it is ready.")
    answer = view.choose("Question", {answer.title: answer for answer in results.answers.values()})
    formats = {}
    if results.metric.percent:
        formats[results.metric.name] = ".1%"
    items: Items = [Listing("Scores", answer.scores, formats=formats)]
    items += [Listing(name, table, formats=formats) for name, table in answer.tables.items()]
    headline = answer.title
    if results.subjects:
        headline += f" – means of {count_text(results).lower()}"
    hint = ""
    if view.results and any(answer.maps for answer in view.results.answers.values()):
        hint = "The maps are among the layers."
    return Sheet(headline, items, answer.method, hint)
