"""The quality gate, which decides whether a new model is activated automatically.

A model is compared with baselines on its own validation data, never with an older model.
"""

from fairshelf_model.model import Model

_FEWEST_READERS = 30
_SHARE_OF_BASELINE = 0.8
_STANDARD_ERRORS = 3


def rejection(model: Model) -> str | None:
    """Returns why the model fails the gate, or None if it passes or has too few validation readers to judge."""
    report = model.report.ranking
    if report.readers < _FEWEST_READERS:
        return None
    baselines = {"popularity": report.popular_recall}
    # The paper's model is known to be weaker than item-kNN, so choosing it is no failure.
    if model.config.recommender.loss != "bpr":
        baselines["item-kNN"] = report.knn_recall
    name, best = max(((name, recall or 0) for name, recall in baselines.items()), key=lambda pair: pair[1])
    floor = min(_SHARE_OF_BASELINE * best, best - _STANDARD_ERRORS * (report.standard_error or 0))
    for whose, recall in (("Its", report.recall), ("Its final network's", report.published_recall)):
        if recall is not None and recall < floor:
            return f"{whose} validation recall, {recall:.3f}, loses clearly to {name}'s {best:.3f} on the same readers."
    return None
