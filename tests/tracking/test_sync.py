import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from textmill.evaluation.job import evaluate

from tests.evaluation.projects import add_run, change, labelled, produce, result, train
from tests.tracking.servers import all_runs, free_port
from textmill.errors import UserError
from textmill.files import hash_files
from textmill.tracking.location import tracking_uri
from textmill.tracking.store import HEARTBEAT, OWNER, Store
from textmill.tracking.sync import sync

pytestmark = pytest.mark.usefixtures("project")


def synced():
    ((_, version, notes),) = sync(["r"])
    return version, notes


def current():
    import mlflow

    place = Store().client.get_model_version_download_uri(
        "r", Store().client.get_model_version_by_alias("r", "current").version
    )
    assert place.startswith(Path.cwd().as_uri())
    mlflow.set_tracking_uri(tracking_uri())
    try:
        return mlflow.pyfunc.load_model("models:/r@current")
    finally:
        mlflow.set_tracking_uri(None)


def dump():
    with closing(sqlite3.connect("mlflow.db")) as db:
        return list(db.iterdump())


def test_everything_is_backfilled_once():
    assert synced() == ("1", [])
    (run,), client = all_runs(), Store().client
    assert (run.info.run_name, run.info.status) == ("r", "FINISHED")
    assert client.get_experiment(run.info.experiment_id).name == "s"
    assert {"train.lr": "0.02", "model.kind": "mlp", "evaluate.split": "test"}.items() <= run.data.params.items()
    assert result("r", "metrics.json").items() <= run.data.metrics.items()
    assert {"sha256.data.train", "sha256.data.test_rows", "sha256.code"} <= set(run.data.tags)
    assert sorted(point.step for point in client.get_metric_history(run.info.run_id, "valid_loss")) == [1, 2, 3]
    assert {"report.html", "plots"} <= {file.path for file in client.list_artifacts(run.info.run_id)}
    assert current().predict([[2, 2, 2]]) == ["high"]
    assert not list(Path("mlruns").rglob("*.pkl"))
    before = dump()
    assert synced() == ("1", [])
    assert dump() == before


def test_other_settings_overwrite_nothing_and_the_alias_follows_the_workspace():
    synced()
    change("r", "evaluate", threshold=1)
    evaluate("r")
    assert synced() == ("2", [])
    first, second = all_runs()
    assert second.data.tags["mlflow.parentRunId"] == first.info.run_id
    assert (first.data.metrics["accuracy"], second.data.metrics["accuracy"]) == (1, 0.5)
    assert current().predict([[-2, -2, -2]]) == ["high"]
    change("r", "evaluate", threshold=None)
    evaluate("r")
    assert synced() == ("1", [])
    assert len(all_runs()) == 2
    assert current().predict([[-2, -2, -2]]) == ["low"]


def test_an_old_evaluation_is_not_taken_for_a_new_models():
    synced()
    change("r", "train", seed=2)
    train("r")
    version, (note,) = synced()
    assert version == "2"
    assert "has changed since r was evaluated" in note
    assert "accuracy" not in all_runs()[1].data.metrics
    evaluate("r")
    assert synced() == ("2", [])
    assert ["accuracy" in run.data.metrics for run in all_runs()] == [True, True]


def test_the_same_key_with_other_weights_is_another_run():
    synced()
    record = Path("artifacts/runs/r/run.json").read_bytes()
    change("r", "train", seed=2)
    produce("r")
    Path("artifacts/runs/r/run.json").write_bytes(record)
    evaluate("r")
    assert synced() == ("2", [])
    assert [run.data.tags["textmill.key"] for run in all_runs()] == [json.loads(record)["key"]] * 2


def test_any_labels_reach_mlflow():
    names = ["Sci&Tech", "../배송 + 환불"]
    add_run("odd", "char-mlp", labelled(names, 40, 0), labelled(names, 8, 1), class_weights=dict.fromkeys(names, 2))
    produce("odd")
    assert list(sync(["odd"])) == [("odd", "1", [])]
    assert names[1] in all_runs()[0].data.params["train.class_weights"]


def test_a_damaged_model_is_not_registered():
    Path("artifacts/runs/r/model/weights.safetensors").write_bytes(b"cut")
    version, (note,) = synced()
    assert version is None
    assert "is damaged (weights.safetensors has changed)" in note


@pytest.mark.parametrize("lost", [["mlflow.db", "mlruns"], ["mlruns"]])
def test_a_deleted_store_comes_back(lost):
    # In another process, because MLflow keeps a deleted database open.
    said = subprocess.check_output([sys.executable, "-c", "from textmill.cli.sync import sync; sync()"], text=True)
    assert said == "models:/r@current is version 1\n"
    for path in map(Path, lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert synced()[1] == []
    (run,) = all_runs()
    assert Store().client.list_artifacts(run.info.run_id)
    assert current().predict([[2, 2, 2]]) == ["high"]


def test_what_was_deleted_in_the_ui_comes_back():
    synced()
    client = Store().client
    client.delete_experiment(all_runs()[0].info.experiment_id)
    client.delete_registered_model("r")
    assert synced() == ("1", [])
    assert len(all_runs()) == 1


def test_a_moved_folder_keeps_its_old_models(project, monkeypatch):
    synced()
    old = hash_files(Path("artifacts/runs/r/model/weights.safetensors"))
    change("r", "train", seed=2)
    produce("r")
    monkeypatch.chdir(project.rename(project.with_name("옮김")))
    assert synced() == ("2", [])
    client = Store().client
    assert all(client.list_artifacts(run.info.run_id) for run in all_runs())
    client.set_registered_model_alias("r", "current", "1")
    assert current().predict([[2, 2, 2]]) == ["high"]
    assert old in map(hash_files, Path("mlruns").rglob("*.safetensors"))
    assert not project.exists()


def test_only_our_own_silent_runs_are_marked_killed():
    store = Store()
    record = {"name": "r", "data": {}, "code": "c"}
    store.create(record, "s", {OWNER: "elsewhere 1 1", HEARTBEAT: "1"})
    store.create(record, "s", {OWNER: "elsewhere 1 1", HEARTBEAT: "9e12"})
    store.client.create_run(store.experiment("s"))
    assert list(sync([])) == []
    assert [run.info.status for run in all_runs()] == ["KILLED", "RUNNING", "RUNNING"]


def test_a_store_that_fails_is_one_message_without_the_password(monkeypatch):
    Path("broken.db").write_bytes(b"not a database" * 100)
    for uri in f"http://me:secret@127.0.0.1:{free_port()}", "sqlite:///broken.db":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        with pytest.raises(UserError, match=r"MLflow at .* failed") as caught:
            synced()
        assert "secret" not in str(caught.value)
