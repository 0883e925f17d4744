"""The README's first commands, on the tutorial's tickets and with a tiny encoder from a hub on loopback."""

from huggingface_hub import constants

from tests.manual.pages import Step, follow, read_page, steps_of
from tests.pretrained.hub import files_of, serving_models
from tests.pretrained.tiny import save_encoder


def test_a_users_own_file_becomes_a_package(tmp_path, monkeypatch):
    make_tickets, opening = (steps_of(read_page(page))[0] for page in ("tutorial.md", "../README.md"))
    install, commands = opening.command.split("\n", 1)
    assert install.startswith("pip install")
    with serving_models(monkeypatch, tmp_path / "cache") as hub:
        hub.models["intfloat/e5-small-v2"] = {"main": files_of(save_encoder(tmp_path / "encoder"))}
        online = f"HF_ENDPOINT={constants.ENDPOINT} HF_HUB_CACHE='{tmp_path}/cache' HF_HUB_OFFLINE=0"
        set_up = Step(f"export HOME='{tmp_path}' {online} HF_HUB_DISABLE_IMPLICIT_TOKEN=1")
        *_, (_, printed) = follow([set_up, make_tickets, Step(commands)], tmp_path)
    assert "billing" in printed.splitlines()
    assert (tmp_path / "router/pyproject.toml").is_file()
