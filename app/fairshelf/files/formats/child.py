"""The process that `read_confined` starts."""

import os

from fairshelf.files.formats.confinement import send_rows
from fairshelf.processes import receive_work

if __name__ == "__main__":
    # Each thread's stack and heap would count against the memory limit.
    os.environ["POLARS_MAX_THREADS"] = "1"
    read, limits, arguments, named = receive_work()
    send_rows(read(limits, *arguments, **named), limits)
