"""Locks between the processes of one machine. They end when the file is closed, or the process dies."""

import fcntl
import time
from typing import IO

_SECONDS_BETWEEN_TRIES = 0.0005


def lock_file(file: IO[str], deadline: float) -> bool:
    """False if another process still held it at that monotonic time. It polls, since flock has no timeout."""
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return False
            time.sleep(_SECONDS_BETWEEN_TRIES)
        else:
            return True
