"""The `fairshelf serve` command, and the uvicorn setup that the demo shares."""

import os
import socket
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from fairshelf.common.errors import ConflictError

if TYPE_CHECKING:
    from fastapi import FastAPI

    from fairshelf.common.settings import Settings

Port = Annotated[int, typer.Option(min=1, max=65535)]

_OPEN_FILES = 2**16


def serve(
    host: str = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, typer.Option(min=1, help="Server processes; one for each core is right.")] = 1,
    jobs: Annotated[bool, typer.Option(help="Also run jobs, such as retraining.")] = True,
    root_path: Annotated[
        str | None, typer.Option(metavar="PREFIX", help="The path that a proxy serves it under, such as /fairshelf.")
    ] = None,
) -> None:
    """Answer HTTP requests."""
    from fairshelf.cli.common import load_settings
    from fairshelf.common.keys import Keys

    if root_path is not None:
        # Each server process reads its settings from the environment.
        os.environ["FAIRSHELF_ROOT_PATH"] = root_path
    settings = load_settings()
    check_free(host, port)
    generated = Keys(settings).file
    print(f"Fairshelf is starting on http://{host}:{port}, with its API described at {settings.root_path}/docs.")
    print(
        "Requests need a key."
        + (f" Unset keys were generated into {generated};" if generated else "")
        + " `fairshelf keys` shows them.",
        flush=True,
    )
    run_server(settings, "fairshelf.api.app:create_app", host, port, workers, jobs)


def check_free(host: str, port: int) -> None:
    """Raises if the server could not listen on this host and port."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise ConflictError(
            f"Can't listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None


def _raise_open_files_limit() -> None:
    """Raises the soft limit on open files, because idle connections soon use up the usual 1,024."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def run_server(settings: "Settings", app: "FastAPI | str", host: str, port: int, workers: int, jobs: bool) -> None:
    from tempfile import TemporaryDirectory

    import uvicorn

    from fairshelf.api.protocol import LimitedProtocol
    from fairshelf.common import logs
    from fairshelf.common.subprocesses import exit_on_sigterm
    from fairshelf.jobs.worker import worker_in_background
    from fairshelf.store.migrations import open_database

    exit_on_sigterm()
    _raise_open_files_limit()
    database = open_database(settings)
    with TemporaryDirectory() as counters, worker_in_background(settings, database) if jobs else nullcontext():
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters
        uvicorn.run(
            app,
            factory=isinstance(app, str),
            host=host,
            port=port,
            workers=workers,
            http=LimitedProtocol,
            ws="none",
            # The paths in an access log would record who asked about which book.
            access_log=False,
            log_config=logs.configuration(settings.log_level),
            timeout_graceful_shutdown=10,
            timeout_worker_healthcheck=60,
        )
