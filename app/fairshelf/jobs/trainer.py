"""The process that runs torch. It is sent a library, and writes a model into a folder."""

import os

from fairshelf.jobs.processes import receive_work, tell_parent
from fairshelf_model.bundle import write_model
from fairshelf_model.training import train

_NICENESS = 10

if __name__ == "__main__":
    os.nice(_NICENESS)
    library, config, folder = receive_work()
    try:
        write_model(train(library, config, lambda stage, done: tell_parent((stage, done))), folder)
    except (OSError, MemoryError) as error:
        tell_parent(error)
