"""uvicorn's HTTP protocol, with the limits that it lacks: on the size of headers, and on how long a client may take.

Each connection has one timer, which ticks every second, so a request only sets a few attributes. Counting ticks also
means that a stall of the event loop is not held against the client.
"""

import asyncio
import fcntl
import sys
import termios
from contextlib import suppress
from typing import Any, Literal

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from fairshelf.api.problems import problem

_DEADLINE_SECONDS = 10
_LEAST_BYTES_A_SECOND = 1024
_LINGER_SECONDS = 2
_SECONDS_TO_STOP = 3
_MOST_HEADER_BYTES = 2**17
_MOST_HEADERS = 200
_MOST_URL_BYTES = 2**16 - 1
_MOST_PIPELINED = 100
_CHUNK_FRAMING_BYTES = 16
_SLICE_BYTES = 2**13

_LARGE_HEADERS = (
    f"A request can have at most {_MOST_HEADERS} headers, and {_MOST_HEADER_BYTES // 1024} KiB of URL, headers, "
    "trailers and chunk extensions. Send fewer or shorter ones."
)
_LONG_URL = "A URL must be under 64 KiB. Send fewer values at a time, or use POST /recommend."
_LATE_HEADERS = f"The request's headers did not arrive within {_DEADLINE_SECONDS} seconds. Send it again."
_LATE_BODY = (
    f"The body stopped for {_DEADLINE_SECONDS} seconds, or came at under {_LEAST_BYTES_A_SECOND:,} bytes a second. "
    "Check its Content-Length and the network, and send it again."
)
_MALFORMED = "This is not a valid HTTP request. Check its method, URL and headers, and that it is not sent as HTTPS."
_STOPPING = "The server stopped before the whole request had arrived. Send it again."


class _Corked:
    """Holds a successful response's headers back until its body follows, so that one system call sends both."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head, self._is_first = transport, b"", True

    def write(self, data: bytes) -> None:
        if self._is_first and data.startswith(STATUS_LINE[200]):
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""
        self._is_first = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class LimitedProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._reading: Literal["nothing", "headers", "body"] = "nothing"
        self._header_bytes = 0
        self._seconds_left: float = _DEADLINE_SECONDS
        self._seconds_to_stop = float("inf")
        self._unsent = self._seconds_unread = 0
        self._is_last_request = self._discarding = False
        # With pipelining, these differ from `cycle`, which is the newest request.
        self._answering: RequestResponseCycle | None = None
        self._last_whole: RequestResponseCycle | None = None
        self._timer = self.loop.call_later(1, self._tick)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._abandon_answer()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        """Gives a slow client a short deadline. uvicorn would wait out its own, then cancel with a traceback."""
        self._seconds_to_stop = _SECONDS_TO_STOP
        super().shutdown()

    def data_received(self, data: bytes) -> None:
        # The parser buffers a header internally, so feed it in slices and count every byte that is not body as header.
        for start in range(0, len(data), _SLICE_BYTES):
            if self._discarding:
                return
            piece = data[start : start + _SLICE_BYTES]
            self._header_bytes += len(piece)
            super().data_received(piece)
            if self._reading != "nothing" or self._header_bytes:
                self._check_headers()
            if len(self.pipeline) > _MOST_PIPELINED:
                self._close_after_answers()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._reading = "headers"

    def on_headers_complete(self) -> None:
        self._check_headers()
        if self._discarding:
            raise ValueError("Only an exception stops the parser.")
        super().on_headers_complete()
        self._reading, self._seconds_left = "body", _DEADLINE_SECONDS
        # uvicorn closes straight after a last answer, which would lose an early refusal: see `_linger`.
        self._is_last_request, self.cycle.keep_alive = not self.cycle.keep_alive, True

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._header_bytes = max(0, self._header_bytes - len(body) - _CHUNK_FRAMING_BYTES)
        # A body that has already been refused earns no more time.
        if not self.cycle.response_complete:
            self._seconds_left = min(_DEADLINE_SECONDS, self._seconds_left + len(body) / _LEAST_BYTES_A_SECOND)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._reading, self._header_bytes, self._seconds_left = "nothing", 0, _DEADLINE_SECONDS
        self._last_whole = self.cycle
        if self._is_last_request:
            self.cycle.keep_alive = False

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._seconds_left = _DEADLINE_SECONDS
        if self._is_last_request and self.cycle.response_complete and not self.transport.is_closing():
            self._linger(_DEADLINE_SECONDS)

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, _MALFORMED)

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        if cycle.scope["method"] != "HEAD":
            cycle.transport = _Corked(self.transport)  # type: ignore[assignment]
        super()._start_asgi_task(cycle, app)

    def _unsupported_upgrade_warning(self) -> None:
        """Silences uvicorn's advice to install a WebSocket library. The request is answered as plain HTTP."""

    def _check_headers(self) -> None:
        has_begun = self._reading != "nothing"
        if has_begun and len(self.url) > _MOST_URL_BYTES:
            self._refuse(414, _LONG_URL)
        elif self._header_bytes > _MOST_HEADER_BYTES or (has_begun and len(self.headers) > _MOST_HEADERS):
            self._refuse(431, _LARGE_HEADERS)

    def _tick(self) -> None:
        self._timer = self.loop.call_later(1, self._tick)
        self._seconds_to_stop -= 1
        unsent = self._count_unsent()
        self._seconds_unread = self._seconds_unread + 1 if unsent and unsent == self._unsent else 0
        self._unsent = unsent
        if unsent:
            if self._seconds_unread >= _DEADLINE_SECONDS or self._seconds_to_stop <= 0:
                # Closing would wait for the buffer to empty.
                self.transport.abort()
        elif not self.transport.is_closing() and self._awaits_client():
            self._seconds_left -= 1
            if self._seconds_left <= 0 or self._seconds_to_stop <= 0:
                self._give_up()

    def _count_unsent(self) -> int:
        """Returns the number of response bytes that are waiting for the client to read them."""
        if unsent := self.transport.get_write_buffer_size():
            # The kernel's buffer holds megabytes, so a slow reader's progress shows there long before it does here.
            with suppress(OSError):
                descriptor = self.transport.get_extra_info("socket").fileno()
                unsent += int.from_bytes(fcntl.ioctl(descriptor, termios.TIOCOUTQ, bytes(4)), sys.byteorder)
        return unsent

    def _awaits_client(self) -> bool:
        """Returns whether the server is waiting for the client. Time that an endpoint takes is not charged to it."""
        cycle = self._answering
        if cycle is None or cycle.response_complete or cycle.disconnected:
            return True
        return cycle.more_body and not (self.flow.read_paused or cycle.waiting_for_100_continue)

    def _give_up(self) -> None:
        if self._discarding or self._reading == "nothing":
            self.transport.close()
        elif self._seconds_to_stop <= 0:
            self._refuse(503, _STOPPING, _LINGER_SECONDS)
        else:
            self._refuse(408, _LATE_BODY if self._reading == "body" else _LATE_HEADERS, _LINGER_SECONDS)

    def _refuse(self, status: int, detail: str, linger_seconds: int = _DEADLINE_SECONDS) -> None:
        """Answers the request that is arriving, unless it has an answer already, and ends the connection."""
        if self._discarding or self.transport.is_closing():
            return
        if self._last_whole and not self._last_whole.response_complete:
            self._close_after_answers()
            return
        if self._reading != "body" or not self.cycle.response_started:
            answer = problem(status, detail)
            headers = [*self.server_state.default_headers, *answer.raw_headers, (b"connection", b"close")]
            lines = [b"%s: %s\r\n" % header for header in headers]
            self.transport.write(b"".join([STATUS_LINE[status], *lines, b"\r\n", answer.body]))
        self._linger(linger_seconds)

    def _close_after_answers(self) -> None:
        """Closes the connection once the complete pipelined requests are answered. The client must resend the rest."""
        assert self._last_whole
        self._discarding, self._last_whole.keep_alive = True, False

    def _linger(self, seconds: int) -> None:
        """Stops writing, and discards input for a while before closing.

        Closing with input unread resets the connection, and a client that is still sending would lose its response.
        """
        self._discarding, self._seconds_left = True, seconds
        self._abandon_answer()
        self._unset_keepalive_if_required()
        self.flow.resume_reading()
        with suppress(OSError):
            self.transport.write_eof()

    def _abandon_answer(self) -> None:
        """Makes the running endpoint see a disconnect, so that whatever it sends is dropped."""
        if (cycle := self._answering) and not cycle.response_complete:
            cycle.disconnected, cycle.waiting_for_100_continue = True, False
            cycle.message_event.set()
