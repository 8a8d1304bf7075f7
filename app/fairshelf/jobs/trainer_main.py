"""The entry point of the trainer, the only process that runs torch. trainer_client.py spawns it.

It receives a library, and either writes a model into a folder or sends book scores back. It never opens the store.
"""

import os

from fairshelf.common.subprocesses import receive_work, tell_parent
from fairshelf_model.bundle.files import write_model
from fairshelf_model.training import train, train_book_scores

_NICENESS = 10


def report(stage: str, done: float) -> None:
    tell_parent((stage, done))


if __name__ == "__main__":
    os.nice(_NICENESS)
    library, config, folder = receive_work()
    try:
        if folder is None:
            tell_parent(train_book_scores(library, config, report))
        else:
            write_model(train(library, config, report), folder)
            tell_parent(folder)
    except (OSError, MemoryError, FloatingPointError) as error:
        tell_parent(error)
