"""When aiohttp-retry asks again, and how long it waits. This needs the `http` extra."""

import contextlib
import sys
import time
from email.utils import parsedate_to_datetime

import aiohttp
from aiohttp_retry import ExponentialRetry

_FIRST_PAUSE = 0.5  # seconds; each further one is twice as long
_LONGEST_PAUSE = 120
_BUSY = (429, 500, 502, 503, 504)


class RetryRules(ExponentialRetry):
    """For a busy server or a dropped line. The library itself does not read `Retry-After`."""

    def __init__(self) -> None:
        super().__init__(
            attempts=5,
            start_timeout=_FIRST_PAUSE / 2,
            exceptions={
                aiohttp.ClientOSError,
                aiohttp.ServerDisconnectedError,
                aiohttp.ClientPayloadError,
            },
            retry_all_server_errors=False,
            evaluate_response_callback=_is_final,
        )

    def get_timeout(self, attempt: int, response: aiohttp.ClientResponse | None = None) -> float:
        pause = super().get_timeout(attempt)
        if response is not None:
            response.close()
            return max(pause, _seconds_asked(response))
        error = sys.exception()
        if isinstance(error, aiohttp.ClientConnectorError):  # nobody is there
            raise error
        return pause


async def _is_final(response: aiohttp.ClientResponse) -> bool:
    if response.status == 206:  # one block of a file: if it is cut, it is asked for again
        await response.read()
    return response.status not in _BUSY or _seconds_asked(response) > _LONGEST_PAUSE


def _seconds_asked(response: aiohttp.ClientResponse) -> float:
    """The header holds seconds, or a date."""
    retry_after = response.headers.get("Retry-After", "")
    if retry_after.isdecimal():
        return float(retry_after)
    with contextlib.suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0
