"""Asking a server again, and saying why it could not be had."""

import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.client import IncompleteRead
from time import sleep
from typing import NamedTuple

from textmill.errors import UserError

TIMEOUT_SECONDS = 15
PAUSES: tuple[float, ...] = (1, 2, 4)
"""Seconds before each further try, unless the server asks for longer."""
_LONGEST_PAUSE = 60
_PASSING = (408, 425, 429, 500, 502, 503, 504)
_LATER = "Try again later"
_ADVICE = {
    401: "Get access to it",
    403: "Get access to it",
    404: "Correct its address",
    407: "Give your proxy its login",
    410: "Correct its address",
}


class Failure(NamedTuple):
    cause: str
    advice: str
    passing: bool = False
    """Whether another try may well succeed."""
    pause: float = 0


def unavailable(source: str, cause: str, advice: str) -> UserError:
    return UserError(
        f"the source {source} cannot be had: {cause}. {advice}, or set TEXTMILL_MIRROR to a folder that holds its "
        f"files in {source}/. `make demo` in textmill's repository needs no download"
    )


def retrying[T](source: str, doing: str, attempt: Callable[[], T]) -> T:
    """`attempt`'s result. A failure of the network becomes a `UserError`, and any other is passed on."""
    pauses = iter(PAUSES)
    while True:
        try:
            return attempt()
        except Exception as error:
            if isinstance(error, UserError) or not (failure := network_failure(error)):
                raise
        pause = next(pauses, None) if failure.passing and failure.pause <= _LONGEST_PAUSE else None
        if pause is None:
            raise unavailable(source, f"{doing} failed, since {failure.cause}", failure.advice)
        pause = max(pause, failure.pause)
        print(f"warning: {doing} failed, since {failure.cause}. Trying again in {pause:g} s", file=sys.stderr)
        sleep(pause)


def network_failure(error: BaseException) -> Failure | None:
    """HTTP clients wrap the true cause in errors of their own, so the whole chain is looked through."""
    chain = list(_chain(error))
    for one in chain:
        if (response := getattr(one, "response", None)) is not None and response.status_code >= 400:
            return _refusal(response.status_code, response.headers.get("Retry-After", ""))
    via = " at the proxy" if any(type(one).__name__ == "ProxyError" for one in chain) else ""
    for one in reversed(chain):
        if isinstance(one, ssl.SSLCertVerificationError):
            return Failure(
                f"the host's certificate is not trusted ({one.verify_message})",
                "Set SSL_CERT_FILE and REQUESTS_CA_BUNDLE to your network's certificates",
            )
        if isinstance(one, socket.gaierror):
            return Failure(f"the host's name was not found{via}", "Check the address and your network")
        if isinstance(one, ConnectionRefusedError):
            return Failure(f"the connection was refused{via}", "Check the address and your network")
        if isinstance(one, TimeoutError):
            return Failure(f"the host was silent for too long{via}", _LATER)
        if isinstance(one, IncompleteRead | ConnectionResetError | ConnectionAbortedError | ssl.SSLEOFError):
            return Failure("the connection was cut off", _LATER, passing=True)
        if isinstance(one, ssl.SSLError):
            return Failure(f"no secure connection could be made ({one.reason})", "Check the address")
    if any(type(one).__name__ in ("ProtocolError", "RemoteProtocolError") for one in chain):
        return Failure("the connection was cut off", _LATER, passing=True)
    if any(type(one).__name__ in ("ConnectError", "NewConnectionError", "ProxyError") for one in chain):
        return Failure(f"no connection could be made{via} ({chain[-1]})", "Check your network")
    return None


def _refusal(status: int, retry_after: str) -> Failure:
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    pause = int(retry_after) if retry_after.isdecimal() else 0
    asked = f", and asks for a pause of {pause:,} s" if pause > _LONGEST_PAUSE else ""
    return Failure(
        f"the server answered {status} {phrase}{asked}", _ADVICE.get(status, _LATER), status in _PASSING, pause
    )


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = []
    while error is not None and error not in seen:
        seen.append(error)
        yield error
        error = error.__cause__ or error.__context__
