"""Keeps a server's catalogue, book scores and model in step with the store."""

import gc
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Self

from fairshelf.bundles import Bundles
from fairshelf.errors import FairshelfError, UnavailableError
from fairshelf.serving.catalogue import Catalogue
from fairshelf.serving.model import LiveModel
from fairshelf.serving.work_scorer import WorkScorer
from fairshelf.settings import Settings
from fairshelf.store import books, histories, models, readers
from fairshelf.store.database import Database
from fairshelf.store.state import read_state
from fairshelf_model.arrays import Floats
from fairshelf_model.constants import FEWEST_READERS

SECONDS_OF_TRUST = 10
_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_BEFORE_RETRY = 5
_SECONDS_FOR_LOADING = 30
_SECONDS_OF_VIEW = 60
"""Popularity fades even while nothing changes."""
_NO_MODEL = "No model has been trained yet. Run `fairshelf train`, or POST /admin/retrain."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class View:
    """What one request answers from. It is swapped whole, so its parts always fit each other."""

    change: int
    catalogue: Catalogue
    loaded: LiveModel | None
    why_no_model: str = _NO_MODEL
    shelves: dict[tuple[str, int], Floats] = field(default_factory=dict)
    """The scores behind `/books/top`, made when first asked for."""
    made_at: float = field(default_factory=time.monotonic)
    checked_at: float = math.inf
    """When the store was last seen to hold nothing newer. A command's view is of one moment, and never expires."""
    fewest_ratings: int = 1
    """A book with fewer is shown as unrated."""

    @cached_property
    def public(self) -> "View":
        """For the public key. With one or two ratings, a score or a histogram would tell what one person said."""
        return replace(self, fewest_ratings=FEWEST_READERS)

    def check_current(self) -> None:
        if time.monotonic() - self.checked_at > SECONDS_OF_TRUST:
            raise UnavailableError(
                f"This server has not heard from the database for {SECONDS_OF_TRUST} seconds, and a book may have been "
                "withdrawn since, so it makes no list for a child. Try again shortly."
            )

    @property
    def model(self) -> LiveModel:
        if self.loaded is None:
            raise UnavailableError(self.why_no_model)
        return self.loaded

    @property
    def scorer(self) -> WorkScorer:
        return self.model.scorer

    def with_model(self) -> Self:
        """So that a server with no model says so before it says anything else."""
        _ = self.model
        return self


class Live:
    def __init__(self, database: Database, bundles: Bundles) -> None:
        self._database, self._bundles = database, bundles
        self.view = View(-1, Catalogue(), None)
        self._following = threading.Lock()
        self._loading = threading.Lock()
        self._retry_at: dict[str, float] = {}
        self._why_no_model = _NO_MODEL

    def follow_data(self, newcomer: LiveModel | None = None) -> None:
        with self._following, self._database.snapshot() as connection:
            now, view, state = time.monotonic(), self.view, read_state(connection)
            change = state.change
            is_current = change == view.change and time.monotonic() - view.made_at < _SECONDS_OF_VIEW
            if is_current and view.loaded and not newcomer:
                self.view = replace(view, checked_at=now)
                return
            model, catalogue = newcomer or view.loaded, view.catalogue
            changed_books = cache(partial(books.changed_since, connection))
            if change > view.change:
                catalogue = catalogue.updated(changed_books(view.change), state.has_catalogue)
            if model and change > model.change:
                model = model.with_books(changed_books(model.change), len(catalogue.books))
                changed = readers.changed_since(connection, model.change)
                for start in range(0, len(changed), readers.AT_ONCE):
                    batch = changed[start : start + readers.AT_ONCE]
                    model.recount(
                        batch, catalogue.by_work(histories.of_readers(connection, batch.tolist())), len(catalogue.books)
                    )
                model = replace(model, change=change)
            if model and (newcomer or catalogue is not view.catalogue):
                model = model.with_works(catalogue.work_of)
            self.view = View(change, catalogue, model, self._why_no_model, checked_at=now)

    def follow_model(self) -> None:
        """Loads a newly active model beside the old one, which serves on if the new one is damaged."""
        if not self._loading.acquire(timeout=_SECONDS_FOR_LOADING):
            raise UnavailableError("This server is still loading a model. Try again shortly.")
        try:
            with self._database.read() as connection:
                state = read_state(connection)
            self._try_to_serve(state.active_model)
            if self.view.loaded is None:
                self._try_to_serve(state.previous_model)
        finally:
            self._loading.release()

    def _try_to_serve(self, version: str | None) -> None:
        if version is None or time.monotonic() < self._retry_at.get(version, 0):
            return
        if self.view.loaded and self.view.loaded.version == version:
            return
        with self._database.read() as connection:
            row = models.get(connection, version)
        try:
            self.follow_data(LiveModel.load(self._bundles, row))
        except Exception as error:
            # Whatever is wrong with a bundle, the server must go on, so that an operator can replace it.
            is_known = isinstance(error, FairshelfError)
            cause = str(error) if is_known else f"Model {version} can't be loaded. Activate another, or train again."
            self._retry_at[version], self._why_no_model = time.monotonic() + _SECONDS_BEFORE_RETRY, cause
            log.error("%s", cause, exc_info=not is_known)
            self.follow_data()
            return
        log.info("Serving model %s", version)

    def catch_up(self) -> None:
        """At the start, the catalogue and the model load side by side."""
        # A large catalogue is millions of objects that stay, and each pass of the cycle collector would read them all.
        gc.disable()
        try:
            with ThreadPoolExecutor(1) as background:
                loading = background.submit(self.follow_model)
                self.follow_data()
                loading.result()
            gc.freeze()
        finally:
            gc.enable()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Catches up, then keeps up in two threads, so that loading a model never delays a rating."""
        self.catch_up()
        # Catching up with a large store takes longer than a view is trusted.
        self.follow_data()
        stop = threading.Event()
        threads = [
            threading.Thread(target=_repeat, args=(step, stop)) for step in (self.follow_data, self.follow_model)
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()


def current_view(settings: Settings, database: Database, needs_model: bool) -> View:
    """For a command, which reads the store once and does not follow it."""
    live = Live(database, Bundles(settings))
    if needs_model:
        live.catch_up()
        live.view.with_model()
    else:
        live.follow_data()
    return replace(live.view, checked_at=math.inf)


def _repeat(step: Callable[[], None], stop: threading.Event) -> None:
    while not stop.wait(_SECONDS_BETWEEN_LOOKS):
        try:
            step()
        except Exception as error:
            log.warning("Could not follow the store: %s", error, exc_info=not isinstance(error, FairshelfError))
            stop.wait(0.5)
