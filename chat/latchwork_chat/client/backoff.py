"""How long to wait before a retry."""

import random
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

import httpx2


def backoff(base_delay: float, retries_so_far: int, retry_after: float | None) -> float:
    wait = base_delay * 2.0**retries_so_far if retry_after is None else retry_after
    return wait * (1 + random.random() / 2)


def retry_after(headers: httpx2.Headers) -> float | None:
    """The seconds that the server asks for, if it says so readably."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) / per_second) >= 0:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        if date := parsedate_tz(headers["retry-after"]):
            return max(0.0, mktime_tz(date) - time.time())
    return None
