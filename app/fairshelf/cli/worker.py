def worker() -> None:
    """Run jobs, for servers started with --no-jobs."""
    import threading

    from fairshelf.cli.common import load_settings, start_logging
    from fairshelf.jobs.processes import exit_on_sigterm
    from fairshelf.jobs.worker import worker_in_background
    from fairshelf.store.migrations import open_database

    start_logging()
    exit_on_sigterm()
    settings = load_settings()
    with worker_in_background(settings, open_database(settings)):
        print("Waiting for jobs.", flush=True)
        threading.Event().wait()
