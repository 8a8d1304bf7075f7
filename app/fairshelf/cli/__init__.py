"""The `fairshelf` command. Each command imports what it needs when it runs, which keeps `--help` quick."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import typer

import fairshelf_model
from fairshelf.cli import demo, duplicates, evaluate, export, imports, keys, migrate, models, serve, train, worker
from fairshelf.common.errors import FairshelfError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (demo.demo, train.train, evaluate.evaluate, serve.serve, worker.worker, keys.keys, migrate.migrate):
    app.command()(command)
app.add_typer(imports.app, name="import")
app.add_typer(export.app, name="export")
app.add_typer(duplicates.app, name="duplicates")
app.add_typer(models.app, name="models")


@app.callback()
def _keep_compiled_code(context: typer.Context) -> None:
    """Book recommendations and debiased ratings over HTTP."""
    # Numba caches compiled code beside the source. If that is read-only, only the store's folder is sure to last.
    cache = Path(fairshelf_model.__file__).with_name("__pycache__")
    is_writable = os.access(cache if cache.exists() else cache.parent, os.W_OK | os.X_OK)
    if not is_writable and "NUMBA_CACHE_DIR" not in os.environ and context.invoked_subcommand != "demo":
        from fairshelf.cli.common import load_settings

        with suppress(OSError):
            os.environ["NUMBA_CACHE_DIR"] = str(load_settings().private_home() / "compiled")


def main() -> None:
    # A request's matrices are tiny, and a pool of threads would only spin beside other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="fairshelf")
    except FairshelfError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or 'A file'} can't be used: {error.strerror or error}.")
