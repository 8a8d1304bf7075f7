"""PostgreSQL's connections, locks and errors. The database may be shared, so none of its defaults is relied on."""

import re
from contextlib import ExitStack
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from fairshelf.common.errors import FairshelfError, InvalidError, UnavailableError

_WRITE_LOCK = 0x6661_6972
_SECONDS_TO_CONNECT = 3
_SECONDS_OF_IDLE_WRITER = 30
"""After this long the server ends an idle writer's session, which frees the lock that a suspended process holds."""
_PATIENCE_FOR_READ = 2
_PATIENCE_IN_TRANSACTION = 24
"""How long a statement may go unanswered, in multiples of the wait for the write lock."""
_NETWORK_TIMEOUTS = {
    "connect_timeout": _SECONDS_TO_CONNECT,
    "tcp_user_timeout": 5000,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
}
_SET = "SELECT set_config(name, %s, false) FROM pg_settings WHERE name = %s"
"""Sets a session parameter, and does nothing if an older server lacks it."""


class _Connection(psycopg.Connection[Any]):
    """A connection that times out on a frozen server, which keepalives miss because its kernel still answers them."""

    seconds_to_answer: float = 2 * _SECONDS_TO_CONNECT

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.seconds_to_answer)
        except errors._WaitTimeout:
            self.close()
            raise psycopg.OperationalError(f"no answer in {self.seconds_to_answer:.0f} seconds") from None


class Postgres:
    def __init__(self, url: str, schema: str, patience: float) -> None:
        self._schema, self._patience = schema, patience
        # Transactions are begun explicitly, so that a single read doesn't pay for one.
        self.engine = sa.create_engine(
            _parsed(url),
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=10,
            max_overflow=0,
            pool_timeout=_SECONDS_TO_CONNECT,
        )
        sa.event.listen(self.engine, "do_connect", self._connect)
        sa.event.listen(self.engine, "checkin", self._end_transaction)
        sa.event.listen(self.engine, "handle_error", _reconnect_if_read_only)

    def begin_snapshot(self, connection: sa.Connection) -> None:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
        _driver(connection).seconds_to_answer = _PATIENCE_IN_TRANSACTION * self._patience

    def begin_write(self, connection: sa.Connection, seconds: float, cleanup: ExitStack) -> None:
        driver = _driver(connection)
        driver.seconds_to_answer = seconds + self._patience
        try:
            connection.exec_driver_sql(
                f"BEGIN; SET LOCAL lock_timeout = {seconds * 1000:.0f}; "
                f"SET LOCAL idle_in_transaction_session_timeout = '{_SECONDS_OF_IDLE_WRITER}s'; "
                f"SELECT pg_advisory_xact_lock({_WRITE_LOCK}); SET LOCAL lock_timeout = {self._patience * 1000:.0f}"
            )
        except sa.exc.OperationalError as error:
            if isinstance(error.orig, errors.LockNotAvailable):
                raise TimeoutError from None
            raise
        driver.seconds_to_answer = _PATIENCE_IN_TRANSACTION * max(seconds, self._patience)

    def explain(self, error: Exception) -> FairshelfError | None:
        cause = str(error).partition("\n")[0]
        if isinstance(error, errors.UntranslatableCharacter):
            return InvalidError(
                "The database's encoding can't hold this text. Move the store to a UTF8 database, "
                "with `fairshelf export store` and `fairshelf import store`."
            )
        if isinstance(error, errors.InsufficientPrivilege | errors.InvalidSchemaName):
            return UnavailableError(
                f"The database's role lacks a privilege ({cause}). Grant it CREATE and TEMPORARY on the database, or "
                f"have the owner run: CREATE SCHEMA {self._schema} AUTHORIZATION role_name"
            )
        if isinstance(error, errors.ReadOnlySqlTransaction):
            return UnavailableError("The database is read-only. Point FAIRSHELF_DATABASE_URL at the primary.")
        if isinstance(
            error, psycopg.OperationalError | psycopg.InterfaceError | errors.IdleInTransactionSessionTimeout
        ):
            return UnavailableError(f"The database can't be used ({cause}). Check it and try again.")
        return None

    def _connect(self, _: object, __: object, arguments: Any, options: dict[str, Any]) -> _Connection:
        options = _NETWORK_TIMEOUTS | options | {"client_encoding": "utf8", "autocommit": True}
        if "," in str(options.get("host", "")):
            options.setdefault("target_session_attrs", "read-write")
        connection = _Connection.connect(*arguments, **options)
        settings = {
            "search_path": self._schema,
            # A writer must see what the writer before it committed while it waited for the lock.
            "default_transaction_isolation": "read committed",
            "lock_timeout": f"{self._patience * 1000:.0f}",
            # A snapshot waits on our own work between its statements, and a pooled connection waits for requests.
            "idle_in_transaction_session_timeout": "0",
            "idle_session_timeout": "0",
            "transaction_timeout": "0",
            "extra_float_digits": "3",
        }
        connection.cursor().executemany(_SET, [(value, name) for name, value in settings.items()])
        connection.seconds_to_answer = _PATIENCE_FOR_READ * self._patience
        return connection

    def _end_transaction(self, connection: Any, _: object) -> None:
        if connection is not None:
            connection.seconds_to_answer = _PATIENCE_FOR_READ * self._patience


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


def _reconnect_if_read_only(context: Any) -> None:
    """Discards a connection that has become read-only, since after a failover a new one finds the new primary."""
    if isinstance(context.original_exception, errors.ReadOnlySqlTransaction):
        context.is_disconnect = True


def _parsed(url: str) -> sa.URL:
    """Parses a URL in SQLAlchemy's form, or in libpq's multi-host form, which SQLAlchemy can't read."""
    if not (several := re.match(r"postgres[\w+]*(://(?:[^/?]*@)?[^/?@]*,[^/?@]*(?:[/?].*)?)$", url)):
        return sa.make_url(url).set(drivername="postgresql+psycopg")
    try:
        options = {name: str(value) for name, value in conninfo_to_dict(f"postgresql{several[1]}").items()}
    except psycopg.ProgrammingError:
        raise ValueError from None
    return sa.URL.create("postgresql+psycopg", query=options)
