"""What a request passes before MLflow's scoring server parses it. MLflow offers no hook for that, so one is made."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any

from mlflow.exceptions import MlflowException

from textmill.errors import UserError
from textmill.tracking.limits import Limits

Endpoint = Callable[..., Awaitable[Any]]
_REQUESTS_AT_ONCE = 64
"""With asyncio's own six threads on two cores, six large requests would shut out every other."""


def is_scoring_server() -> bool:
    """`mlflow models predict` sets the server's variables too, but it is a batch job, and never imports this."""
    return "mlflow.pyfunc.scoring_server.app" in sys.modules


def install_gate(limits: Limits) -> None:
    """Call it while the model loads, which is before the server builds its routes."""
    from mlflow.pyfunc import scoring_server

    server: Any = scoring_server
    if reporting_errors := getattr(server, "_async_catch_mlflow_exception", None):
        server._async_catch_mlflow_exception = lambda endpoint: reporting_errors(_gated(endpoint, limits))
    # MLflow would make an array that pads every text to the longest: gigabytes, for a request of a megabyte.
    server.parse_tf_serving_input = lambda body, schema=None: body.get("inputs", body.get("instances"))


def _gated(endpoint: Endpoint, limits: Limits) -> Endpoint:
    threads = ThreadPoolExecutor(_REQUESTS_AT_ONCE)

    @wraps(endpoint)
    async def gated(request: Any) -> Any:
        asyncio.get_running_loop().set_default_executor(threads)
        try:
            return await endpoint(await _read_within(request, limits))
        except UserError as error:
            raise MlflowException.invalid_parameter_value(str(error)) from None
        except MlflowException as error:
            if error.message.startswith("Failed to predict data"):  # Then it repeats the whole request.
                error.message = error.message.rpartition("\nError: ")[2]
            raise

    return gated


async def _read_within(request: Any, limits: Limits) -> Any:
    """The rest of a body that is too long is read and dropped, since a client that is cut off never sees why."""
    parts, size = [], 0
    async for part in request.stream():
        if (size := size + len(part)) <= limits.bytes:
            parts.append(part)
    limits.check("bytes", size)

    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": b"".join(parts)}

    return type(request)(request.scope, receive)
