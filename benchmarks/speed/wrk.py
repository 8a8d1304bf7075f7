"""Load from wrk on the second core, against a loopback server on the first."""

import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass

from tests.support.installation import ADMIN_KEY

FIRST_CORE, SECOND_CORE = ("taskset", "-c", "0"), ("taskset", "-c", "1")
_MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}


@dataclass
class Result:
    rate: float = 0
    p99: float = 0

    def __str__(self):
        return f"{self.rate:,.0f}/s, p99 {self.p99:.1f} ms"


def _lua(library, text):
    """READER and BOOK become random ids."""
    for mark, (prefix, numbers) in (("READER", library.readers), ("BOOK", library.books)):
        text = text.replace(mark, f"{prefix}' .. math.random({numbers[0]}, {numbers[-1]}) .. '")
    return f"'{text}'"


@contextmanager
def running(library, base, path, body=None, seconds=3, connections=16, until_exit=False):
    """The result is filled in when the block ends, which with `until_exit` cuts the load short."""
    result, method = Result(), "POST" if body else "GET"
    with tempfile.NamedTemporaryFile("w") as script:
        arguments = f"'{method}', {_lua(library, path)}, nil, {_lua(library, body) if body else 'nil'}"
        script.write(f"math.randomseed(os.time()) function request() return wrk.format({arguments}) end")
        script.flush()
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s", "--latency", "-s", script.name]
        command = [*SECOND_CORE, "wrk", *options, "-H", f"Authorization: Bearer {ADMIN_KEY}", str(base)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            yield result
            if until_exit:
                process.send_signal(signal.SIGINT)
            report = process.stdout.read()
    assert "Non-2xx" not in report, path + report
    assert "Socket errors" not in report, path + report
    number, unit = re.search(r"99% +([\d.]+)(\w+)", report).groups()
    result.rate, result.p99 = float(re.search(r"Requests/sec: +(.+)", report)[1]), float(number) * _MILLISECONDS[unit]


def measure(*arguments, **options):
    with running(*arguments, **options) as result:
        pass
    return result
