"""Asking a busy server again. MLflow's own retries would also wait out a server that is down or silent."""

import time
from collections.abc import Callable
from itertools import count
from typing import Any

from textmill.tracking.failures import http_status

PAUSES = {429: (1, 2, 4, 8, 15), 502: (1, 2), 503: (1, 2)}
"""The seconds before each new attempt, by the status of the refusal."""


class Patient:
    """Stands for an MLflow client."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._client, name)
        return patiently(found) if callable(found) else found


def patiently(call: Callable[..., Any]) -> Callable[..., Any]:
    def again_and_again(*arguments: Any, **options: Any) -> Any:
        for attempt in count():
            try:
                return call(*arguments, **options)
            except Exception as error:
                pauses = PAUSES.get(http_status(error) or 0, ())
                if attempt >= len(pauses):
                    raise
                time.sleep(pauses[attempt])

    return again_and_again
