"""The process that `read_confined` starts."""

import os

from fairshelf.common.subprocesses import receive_work
from fairshelf.imports.formats.confinement import send_rows

if __name__ == "__main__":
    # Each thread's stack and heap would count against the memory limit.
    os.environ["POLARS_MAX_THREADS"] = "1"
    read, limits, arguments, named = receive_work()
    send_rows(read(limits, *arguments, **named), limits)
