"""The `fairshelf worker` command."""


def worker() -> None:
    """Run jobs, for servers started with --no-jobs."""
    import threading
    from logging.config import dictConfig

    from fairshelf.cli.common import load_settings
    from fairshelf.common import logs
    from fairshelf.common.subprocesses import exit_on_sigterm
    from fairshelf.jobs.worker import worker_in_background
    from fairshelf.store.migrations import open_database

    exit_on_sigterm()
    settings = load_settings()
    dictConfig(logs.configuration(settings.log_level))
    with worker_in_background(settings, open_database(settings)):
        print("Waiting for jobs.", flush=True)
        threading.Event().wait()
