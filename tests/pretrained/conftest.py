import pytest

from tests.pretrained.hub import files_of, serving_models
from tests.pretrained.tiny import save_encoder, save_translator


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("models") / "tiny-bert")


@pytest.fixture(scope="session")
def translators(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {family: save_translator(folder / f"tiny-{family}", family) for family in ("t5", "mt5", "marian")}


@pytest.fixture
def hub(monkeypatch, tmp_path, bert):
    """It has the model `o/m`."""
    with serving_models(monkeypatch, tmp_path / "cache") as served:
        served.models["o/m"] = {"main": files_of(bert)}
        yield served
