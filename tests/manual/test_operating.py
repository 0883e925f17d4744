"""The pages on serving, tracking, sharing and scaling a model, on pretrained models and on the architecture.

Each starts in its own copy of the tutorial's project.
"""

import re
import shlex
import shutil
import tomllib

import pytest

from tests.manual.pages import DOCS, Step, follow, read_page, steps_of
from tests.manual.test_pages import TRAINED
from tests.pipeline.project import ENV, Project
from tests.pretrained.hub import files_of, serving_models
from tests.pretrained.tiny import save_encoder, save_translator
from tests.tracking.postgres import running_postgres
from tests.tracking.servers import free_port, serving


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tutorial")
    follow(TRAINED, folder)
    pairs = (DOCS.parent / "data/sample-pairs/pairs.tsv").read_text(encoding="utf-8").splitlines(keepends=True)
    (folder / "pairs.tsv").write_text("".join(pairs[:200]), encoding="utf-8")
    return folder


@pytest.fixture
def project(trained, tmp_path):
    return Project(shutil.copytree(trained, tmp_path, dirs_exist_ok=True) / "router")


def run_page(project, page, *before):
    steps = [with_its_comments(step) for step in steps_of(page)]
    assert steps
    follow([Step("cd router"), *before, *steps], project.root.parent)


def with_its_comments(step):
    """In Python, a comment after a `print` is what it prints, unless it starts with a capital."""
    if not step.command.startswith("python -c"):
        return step
    return Step(step.command, re.findall(r"(?m)^print.*  # ([^A-Z].*)", shlex.split(step.command)[2]))


def replaced(page, changes):
    for old, new in changes.items():
        assert old in page
        page = page.replace(old, str(new))
    return page


def test_serving(project):
    project.run("textmill", "add", "tickets", "--model", "char-mlp")
    project.run("textmill", "add", "phrases", "../pairs.tsv", "--from", "en", "--to", "de", "--model", "transformer")
    with project.params() as params:
        params["runs"]["phrases-transformer"]["model"] |= {"encoder_layers": 1, "decoder_layers": 1, "width": 32}
        params["runs"]["phrases-transformer"]["train"]["epochs"] = 1
        params["runs"]["tickets-char-mlp"]["train"]["epochs"] = 10
    installed = project.root.parent / "installed"  # Not in the environment that runs the tests.
    elsewhere = f"export PIP_TARGET='{installed}' PIP_NO_DEPS=1 PYTHONPATH=\"${{PYTHONPATH:+$PYTHONPATH:}}{installed}\""
    page = replaced(read_page("serving.md"), {"5002": free_port()})
    run_page(project, page, Step("dvc repro"), Step(elsewhere))


def test_tracking(project):
    until_its_addresses = f"sed '/^  Models/q' <(exec textmill ui --port {free_port()}) && kill $!"
    page = replaced(read_page("tracking.md"), {"$ textmill ui\n": f"$ {until_its_addresses}\n"})
    # DVC makes up an experiment's hash and name, and sorts those of the same second in any order.
    page, count = re.subn(r"(?m)^  [├└]── \w+ \[.*", "... [...] 0.8 1", page)
    assert count == 3
    # On another processor, the other model may lead.
    page = re.sub(r"(?m)^  tickets-\S+ against .*", "... against ..., p = ...", page)
    page = re.sub(r"(?m)^  tickets-\S+", "tickets-...", page)
    run_page(project, page)


def test_team(project, tmp_path_factory):
    from mlflow.server.auth.client import AuthServiceClient

    page, folder, port = read_page("team.md"), tmp_path_factory.mktemp("server"), free_port()
    name = tomllib.loads((project.root / "textmill.toml").read_text())["name"]
    with running_postgres() as postgres:
        addresses = sorted(set(re.findall(r"postgresql\+psycopg2://\S+", page)))
        changes = {address: postgres.uri(postgres.new_database()) for address in addresses}
        changes |= {"https://mlflow.example.org": f"http://127.0.0.1:{port}", "router-3ac572": name}
        changes |= {"--port 5001": f"--port {port} --workers 1", "/mnt/team/mlflow": folder}
        changes |= {"[mlflow]\n": "[mlflow]\nauth_cache_ttl_seconds = 600\n"}  # Or each request hashes the password.
        page = replaced(page, changes)
        (start,) = (step.command for step in steps_of(page) if "mlflow server" in step.command)
        env = ENV | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        with serving(["bash", "-ec", start], port, env=env, cwd=folder):
            AuthServiceClient(f"http://admin:ADMIN_PASSWORD@127.0.0.1:{port}").create_user("alice", "ALICES_PASSWORD")
            run_page(project, replaced(page, {start: "true\n"}))


def test_scaling(project):
    quick = "-S runs.tickets-char-mlp.train.epochs=2"
    run_page(project, replaced(read_page("scaling.md"), {"processes=2": f"processes=2 {quick}"}))


def test_architecture(project):
    run_page(project, read_page("architecture.md"))


def test_pretrained(project, monkeypatch, tmp_path_factory):
    """A hub on loopback has tiny models under the real ones' names."""
    from huggingface_hub import constants

    folder = tmp_path_factory.mktemp("models")
    encoder = save_encoder(folder / "encoder")
    models = dict.fromkeys(["intfloat/e5-small-v2", "sentence-transformers/all-MiniLM-L6-v2"], encoder)
    models["Helsinki-NLP/opus-mt-en-de"] = save_translator(folder / "marian", "marian")
    models["google-t5/t5-small"] = save_translator(folder / "t5")
    page = re.sub(r"should take about \d+ minutes", "should take ...", read_page("pretrained.md"))
    with serving_models(monkeypatch, folder / "cache") as hub:
        hub.models |= {name: {"main": files_of(path)} for name, path in models.items()}
        online = f"export HF_ENDPOINT={constants.ENDPOINT} HF_HUB_CACHE='{folder}/cache' HF_HUB_OFFLINE=0"
        run_page(project, page, Step(f"{online} HF_HUB_DISABLE_IMPLICIT_TOKEN=1"))
    with project.params() as params:
        assert {entry["tokenize"].get("pretrained") for entry in params["datasets"].values()} == {None, *models}
