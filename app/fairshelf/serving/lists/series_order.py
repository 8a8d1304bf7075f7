"""Chooses the volumes of a series to offer, when the model proposes any one of them."""

from collections.abc import Sequence

from fairshelf.domain.records import Book
from fairshelf.domain.titles import is_adaptation
from fairshelf.serving.catalogue.series import Series
from fairshelf.serving.lists.holdings import Holdings, Progress
from fairshelf_model.arrays import Mask


def series_to_follow(work: int, all_series: Sequence[Series], holdings: Holdings) -> Series:
    """Returns one that the reader has begun, or else one that the work opens, as a sub-series may, or else the main."""
    begun = (each for each in all_series if holdings.progress(each).read)
    opened = (each for each in all_series if each.places[work].first == each.main_positions[0])
    return next(begun, None) or next(opened, all_series[0])


def positions_to_offer(series: Series, proposed: float, progress: Progress, is_on_page: bool) -> list[float]:
    read, done = progress.read, progress.done
    if not (series.is_ordered if read else series.has_start):
        return [proposed]
    if not read:
        return [each for each in series.main_positions[:1] if each not in done]
    due, wanted = series.due(read, done), _start_of_gap(series, proposed, done)
    if is_on_page or due is None:
        return wanted
    if wanted == [due]:
        return [due, proposed] if _start_of_gap(series, proposed, done | {due}) == [proposed] else [due]
    return [due, *wanted]


def volume_at(series: Series, position: float, proposed: int, books: Sequence[Book], allowed: Mask) -> int | None:
    """Returns the allowed work that starts there: a single volume, no adaptation, and the proposed one, if it can."""
    works = (work for work in series.works_at[position] if allowed[work])
    return min(
        works, key=lambda work: (series.places[work].last, is_adaptation(books[work]), work != proposed), default=None
    )


def _start_of_gap(series: Series, position: float, done: set[float]) -> list[float]:
    """Returns the first of the missing volumes that lead up to this one or, if it is not missing, that follow it."""
    if position in done:
        return [each for each in series.main_positions if each > position and each not in done][:1]
    for earlier in reversed([each for each in series.main_positions if each < position]):
        if earlier in done:
            break
        position = earlier
    return [position]
