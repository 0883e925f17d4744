"""The settings of Hugging Face's client, for both models and data sets."""

import os

_LONGEST_WAIT_SECONDS = 24 * 60 * 60


def set_up_hub_client() -> None:
    """Call this before the client's first request.

    A huge `HF_HUB_ETAG_TIMEOUT` or `HF_HUB_DOWNLOAD_TIMEOUT` is how users ask for no limit, but the client fails to
    connect with one that is more than the system can wait, which is 24 days on Linux.
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, _LONGEST_WAIT_SECONDS)
