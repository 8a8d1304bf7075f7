"""Reads a file in a child process whose memory and processor time are limited.

Workbooks, Parquet and MARC can expand to far more than their size, and the libraries that read them build it all
before it can be measured. A failed allocation in Rust also ends the process, which must not be a server.
"""

import os
import pickle
import resource
import sys
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Concatenate, ParamSpec

from fairshelf.common.errors import FairshelfError, InvalidError, TooLargeError
from fairshelf.common.subprocesses import spawn, tell_parent
from fairshelf.imports.formats.limits import MIB, Limits
from fairshelf.imports.formats.rows import Batch, Row, batched, within_limits

_Arguments = ParamSpec("_Arguments")

_BASE_MEMORY = 192 * MIB
_BASE_SECONDS = 10


def read_confined(
    read: Callable[Concatenate[Limits, _Arguments], Iterator[Row]],
    limits: Limits,
    *arguments: _Arguments.args,
    **named: _Arguments.kwargs,
) -> Iterator[Batch]:
    """Runs `read` in a child process with resource limits, and yields its rows in batches.

    The batches are buffered as pickles, which are compact, so that the child has exited before the first is used.
    """
    pickles: deque[bytes] = deque()
    with spawn("fairshelf.imports.formats.confined_main") as child:
        child.send((read, limits, arguments, named))
        cause = None
        for message in child.messages():
            if message is None:
                break
            if isinstance(message, FairshelfError):
                raise message
            if isinstance(message, str):
                cause = message
            else:
                pickles.append(message)
        else:
            if cause is None:
                raise FairshelfError(f"The process that reads the file {child.ending()}.")
            raise TooLargeError(f"Reading the file takes too much memory or time for its size. {cause}")
    while pickles:
        yield pickle.loads(pickles.popleft())


def confine(memory: int, seconds: int, likely_cause: str) -> None:
    """Limits this child process to `memory` bytes and `seconds` of processor time above a base allowance.

    The parent reports `likely_cause` if the child exceeds them.
    """
    tell_parent(likely_cause)
    _set_limit(resource.RLIMIT_CORE, 0)
    _set_limit(resource.RLIMIT_CPU, _BASE_SECONDS + seconds)
    # macOS doesn't hold a process to a memory limit.
    if sys.platform == "linux":
        data_pages = int(Path("/proc/self/statm").read_text().split()[5])
        _set_limit(resource.RLIMIT_DATA, data_pages * resource.getpagesize() + _BASE_MEMORY + memory)
    # The parent explains a failed allocation, so Rust's own message is silenced.
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stderr.fileno())


def send_rows(rows: Iterator[Row], limits: Limits) -> None:
    """Sends the rows from the child to the parent in batches, followed by None on success or by the error."""
    try:
        for batch in within_limits(batched(_measured(rows, limits)), limits):
            tell_parent(pickle.dumps(batch))
    except FairshelfError as error:
        tell_parent(error)
    except MemoryError:
        raise
    except Exception as error:
        # A damaged file can raise anything in these libraries, and must not be taken for a large one.
        tell_parent(InvalidError(f"The file can't be read ({error!r:.200}). Export it again, or save it as CSV."))
    else:
        tell_parent(None)


def _measured(rows: Iterator[Row], limits: Limits) -> Iterator[Row]:
    """Yields the non-blank rows, checking their total size. Shared text counts once for each cell that uses it."""
    size = 0
    for line, row in rows:
        size += sum(map(len, row))
        limits.check_bytes(size)
        if any(row):
            yield line, row


def _set_limit(kind: int, most: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (most if ceiling == resource.RLIM_INFINITY else min(most, ceiling), ceiling))
