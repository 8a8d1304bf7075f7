"""Keeps a server's catalogue, live scores and model in step with the store."""

import gc
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial

from fairshelf.bundles.repository import Bundles
from fairshelf.common.errors import FairshelfError, UnavailableError
from fairshelf.common.settings import Settings
from fairshelf.serving.catalogue.catalogue import Catalogue
from fairshelf.serving.state.live_model import LiveModel
from fairshelf.serving.state.view import NO_MODEL, View
from fairshelf.store import books, histories, models, readers
from fairshelf.store.database import Database
from fairshelf.store.state import read_state

_SECONDS_BETWEEN_LOOKS = 0.2
_SECONDS_BEFORE_RETRY = 5
_SECONDS_FOR_LOADING = 30
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""With Python's default, the objects of requests in flight are scanned again and again."""
_SECONDS_OF_VIEW = 60
"""A view is rebuilt at this age even if nothing has changed, because its cached trending scores decay with time."""

log = logging.getLogger(__name__)


class StoreFollower:
    """Polls the store, and replaces `view` when the data or the active model changes."""

    def __init__(self, database: Database, bundles: Bundles) -> None:
        self._database, self._bundles = database, bundles
        self.view = View(-1, Catalogue(), None)
        self._following = threading.Lock()
        self._loading = threading.Lock()
        self._retry_at: dict[str, float] = {}
        self._why_no_model = NO_MODEL

    def follow_data(self, new_model: LiveModel | None = None) -> None:
        """Applies the store's latest changes to the view, switching to `new_model` if one is given."""
        with self._following, self._database.snapshot() as connection:
            now, view, state = time.monotonic(), self.view, read_state(connection)
            change = state.change
            is_current = change == view.change and time.monotonic() - view.made_at < _SECONDS_OF_VIEW
            if is_current and view.loaded and not new_model:
                self.view = replace(view, checked_at=now)
                return
            model, catalogue = new_model or view.loaded, view.catalogue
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
            if model and (new_model or catalogue is not view.catalogue):
                model = model.with_works(catalogue.work_of)
            self.view = View(change, catalogue, model, self._why_no_model, checked_at=now)

    def follow_model(self) -> None:
        """Loads a newly activated model while the old one serves. If the new one is damaged, the old one stays."""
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
        """Loads the catalogue and the model in parallel, at startup."""
        # A large catalogue is millions of long-lived objects, and each garbage collection would scan them all.
        gc.disable()
        try:
            with ThreadPoolExecutor(1) as background:
                loading = background.submit(self.follow_model)
                self.follow_data()
                loading.result()
            gc.freeze()
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        finally:
            gc.enable()

    @contextmanager
    def following(self) -> Iterator[None]:
        """Catches up, then polls for data and models in separate threads, so that loading never delays a rating."""
        self.catch_up()
        # Catching up with a large store can take longer than SECONDS_OF_TRUST, so refresh the view.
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
    """Returns a view that never expires, for a command that reads the store once and does not follow it."""
    live = StoreFollower(database, Bundles(settings))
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
