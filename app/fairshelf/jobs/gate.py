"""Whether a new model may go live by itself."""

from fairshelf.store.models import ModelRow
from fairshelf_model.config import TrainingConfig
from fairshelf_model.model import Model
from fairshelf_model.report import Report

_ENOUGH_READERS = 200
_SHARE_OF_POPULARITY = 0.8
_SHARE_OF_ACTIVE = 0.7


def rejection(model: Model, active: ModelRow | None) -> str | None:
    new = model.report.ranking
    if new.readers < _ENOUGH_READERS or new.recall is None:
        return None
    if new.popular_recall and new.recall < _SHARE_OF_POPULARITY * new.popular_recall:
        return f"Its validation recall, {new.recall:.3f}, loses clearly to popularity's {new.popular_recall:.3f}."
    # The paper's preset is known to be weaker, so choosing it is no regression.
    if active is None or TrainingConfig.model_validate(active.config).recommender.loss != model.config.recommender.loss:
        return None
    # The active model has since seen this validation data, so its recorded figure is the fair one.
    old = Report.model_validate(active.metrics).ranking
    if old.readers >= _ENOUGH_READERS and old.recall and new.recall < _SHARE_OF_ACTIVE * old.recall:
        return f"Its validation recall, {new.recall:.3f}, is far below the active model's {old.recall:.3f}."
    return None
