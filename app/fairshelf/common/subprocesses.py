"""Child processes that take their work on standard input, and end when their parent does.

Each is started afresh, never forked: torch's and FAISS's OpenMP runtimes hang after a fork.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

_SECONDS_TO_STOP = 5


class Child:
    """A child process, with which the parent exchanges pickled messages."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        assert process.stdout
        self.process, self._input, self._output = process, process.stdin, process.stdout

    def send(self, message: object) -> None:
        with suppress(BrokenPipeError):
            pickle.dump(message, self._input, pickle.HIGHEST_PROTOCOL)
            self._input.flush()

    def messages(self) -> Iterator[Any]:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                yield pickle.load(self._output)

    def ending(self) -> str:
        """Waits for the process to exit, and says how it ended in words for an error message."""
        code = self.process.wait()
        if code == -signal.SIGKILL:
            return "was killed, perhaps for want of memory"
        return f"stopped with status {code}; its log has the details"


@contextmanager
def spawn(module: str, variables: Mapping[str, str] | None = None) -> Iterator[Child]:
    """Runs a module in a child process, which is stopped on exit. `variables` are defaults for its environment."""
    # -P keeps the working folder off the import path; a session of its own leaves Ctrl-C to the parent.
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**(variables or {}), **os.environ},
        start_new_session=True,
    )
    with suppress(BrokenPipeError), process:
        try:
            yield Child(process)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_STOP)
            process.kill()


def receive_work() -> Any:
    """Reads the parent's message in a child process, and arranges for the child to end when the pipe closes."""
    try:
        work = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        sys.exit(1)

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=end_with_parent, daemon=True).start()
    return work


def tell_parent(message: object) -> None:
    pickle.dump(message, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def exit_on_sigterm() -> None:
    """Unwinds the stack on SIGTERM, so that children are stopped and drafts removed."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
