import pytest
import torch

from tests.toys import TRANSLATORS, dataset, name_of, number_pairs
from textmill.training.fit import set_up


@pytest.fixture(scope="session")
def numbers():
    return dataset(*number_pairs(200), size=100)


@pytest.fixture(params=TRANSLATORS, ids=name_of)
def translator(request, numbers):
    """With every weight random, since a new Transformer's layers do nothing."""
    model, _ = set_up(request.param, {}, *numbers)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    return model
