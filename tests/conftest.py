import os
import signal
import tempfile

import pytest
import torch

from tests.toys import TRANSLATORS, dataset, name_of, number_pairs, scrambled

os.environ.update(HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1", DVC_NO_ANALYTICS="1")
# No test downloads a model, or finds one that this machine has. A test's own hub on loopback overrides both.
_EMPTY_CACHE = tempfile.TemporaryDirectory()
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=_EMPTY_CACHE.name)
if "TEXTMILL_MIRROR" in os.environ:  # Tests change folders.
    os.environ["TEXTMILL_MIRROR"] = os.path.abspath(os.environ["TEXTMILL_MIRROR"])
# A background job starts with Ctrl-C ignored, which the processes that the tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def numbers():
    return dataset(*number_pairs(200), size=100)


@pytest.fixture(params=TRANSLATORS, ids=name_of)
def translator(request, numbers):
    return scrambled(request.param, *numbers)
