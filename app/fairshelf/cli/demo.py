"""The `fairshelf demo` command."""

from fairshelf.cli.serve import Port, check_free, run_server

_HOST = "127.0.0.1"


def demo(port: Port = 8000) -> None:
    """Train and serve a library of real books and simulated readers, in a temporary folder."""
    import tempfile
    from pathlib import Path

    from fairshelf.api.app import create_app
    from fairshelf.cli.train import run_training
    from fairshelf.common.keys import Access, Keys
    from fairshelf.common.settings import Settings
    from fairshelf.common.subprocesses import exit_on_sigterm
    from fairshelf.demo.library import EXAMPLE_BOOK, stock_demo
    from fairshelf.jobs.trainer_client import start_trainer
    from fairshelf_model.config import PRESETS

    check_free(_HOST, port)
    exit_on_sigterm()
    with tempfile.TemporaryDirectory(prefix="fairshelf-demo-") as folder:
        # Built without reading the environment, which may name a real store.
        settings = Settings.model_construct(home=Path(folder), log_level="warning")
        with start_trainer() as trainer:
            reader = stock_demo(settings)
            run_training(settings, trainer, PRESETS["default"])
        base, key = f"http://{_HOST}:{port}", Keys(settings).values[Access.ADMIN]
        rating = f'[{{"user_id": "you", "book_id": "{EXAMPLE_BOOK}", "rating": 5}}]'
        print(
            f"""
The books are real and the readers simulated. Reads need no key here. Try:

  curl '{base}/recommend/{reader}?n=3'
  curl '{base}/books/{EXAMPLE_BOOK}/debiased-rating'
  curl '{base}/users/{reader}/bias'

Rate a book as a new reader, and see it count at once:

  curl '{base}/interactions' -H 'Authorization: Bearer {key}' -d '{rating}'
  curl '{base}/recommend/you?n=3'

The console: {base}/console/login?key={key}

The API is described at {base}/docs. Ctrl-C stops the demo and deletes its data.""",
            flush=True,
        )
        run_server(settings, create_app(settings, open_reads=True), _HOST, port, workers=1, jobs=True)
