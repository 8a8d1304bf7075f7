"""File locks between the processes of one machine. A lock is released when its file closes or its process dies."""

import fcntl
import time
from typing import IO

_SECONDS_BETWEEN_TRIES = 0.0005


def lock_file(file: IO[str], deadline: float) -> bool:
    """Locks the file, or returns False if another process still holds it at `deadline`, a monotonic time.

    It polls, since flock has no timeout.
    """
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return False
            time.sleep(_SECONDS_BETWEEN_TRIES)
        else:
            return True
