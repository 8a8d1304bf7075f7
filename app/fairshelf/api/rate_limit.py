"""The public key's rate limit: a token bucket for each client address, kept by each server process."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import lru_cache
from ipaddress import IPv6Address

from fairshelf.common.errors import RateLimitError

_BURST_SECONDS = 10
_LONGEST_ADDRESS = 64


class RateLimiter:
    def __init__(self, rate: float, most_clients: int = 20_000, now: Callable[[], float] = time.monotonic) -> None:
        """`rate` is in requests a second, and 0 is no limit."""
        self._rate, self._burst = rate, max(1.0, rate * _BURST_SECONDS)
        self._most_clients, self._now = most_clients, now
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def admit(self, address: str) -> None:
        """Takes a token from the client's bucket, or raises. A full table evicts the least recently seen client."""
        if not self._rate:
            return
        # A forwarded address is whatever text the proxy passed on.
        address = address[:_LONGEST_ADDRESS]
        client, now = _network(address) if ":" in address else address, self._now()
        tokens, counted_at = self._buckets.pop(client, (self._burst, now))
        tokens = min(self._burst, tokens + (now - counted_at) * self._rate)
        self._buckets[client] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._buckets) > self._most_clients:
            self._buckets.popitem(last=False)
        if tokens < 1:
            seconds = math.ceil((1 - tokens) / self._rate)
            raise RateLimitError(
                f"This address is over the public key's limit of {self._rate:g} requests a second. "
                f"Try again in {seconds} s. On the server, FAIRSHELF_PUBLIC_RATE sets the limit.",
                seconds,
            )


@lru_cache(1024)
def _network(address: str) -> str:
    """Returns the /64 network of an IPv6 address, because a client can choose its address freely within one."""
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or parsed.packed[:8].hex())
