import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.evaluation.projects import add_run, change, labelled, produce, result, train
from tests.tracking.servers import all_runs, dump
from textmill.files import hash_files, read_json
from textmill.pipeline.evaluate import run_evaluate
from textmill.tracking.journal import journal_path, note, read_journal
from textmill.tracking.location import tracking_uri
from textmill.tracking.runs import HEARTBEAT, KEY, OWNER, sync_training
from textmill.tracking.store import Store
from textmill.tracking.sync import sync

pytestmark = pytest.mark.usefixtures("project")
RECORD = Path("artifacts/runs/r/run.json")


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
    run_evaluate("r")
    assert synced() == ("2", [])
    first, second = all_runs()
    assert second.data.tags["mlflow.parentRunId"] == first.info.run_id
    assert (first.data.metrics["accuracy"], second.data.metrics["accuracy"]) == (1, 0.5)
    assert current().predict([[-2, -2, -2]]) == ["high"]
    change("r", "evaluate", threshold=None)
    run_evaluate("r")
    assert synced() == ("1", [])
    assert len(all_runs()) == 2
    assert current().predict([[-2, -2, -2]]) == ["low"]


def test_an_old_evaluation_is_not_taken_for_a_new_models():
    synced()
    change("r", "train", seed=2)
    train("r")
    version, (said,) = synced()
    assert version == "2"
    assert "has changed since r was evaluated" in said
    assert "accuracy" not in all_runs()[1].data.metrics
    run_evaluate("r")
    assert synced() == ("2", [])
    assert ["accuracy" in run.data.metrics for run in all_runs()] == [True, True]


def test_the_same_key_with_other_weights_is_another_run():
    synced()
    record = RECORD.read_bytes()
    change("r", "train", seed=2)
    produce("r")
    RECORD.write_bytes(record)
    run_evaluate("r")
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
    version, (said,) = synced()
    assert version is None
    assert "is damaged (weights.safetensors has changed)" in said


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


def test_a_journal_of_the_previous_release_gives_its_timings_despite_a_torn_line():
    journal = journal_path(read_json(RECORD)["key"])
    journal.parent.mkdir()
    journal.write_text(
        '\n{"tags": {"hardware": "cpu in float32", "textmill.started": "1700000000.5"}}\n'
        '\n{"figures": {"epoch_seconds": 9'
        '\n{"figures": {"valid_loss": 99.0, "epoch_seconds": 0.25}, "epoch": 1, "time": 1700000001.0}\n'
    )
    assert synced() == synced() == ("1", [])
    (run,) = all_runs()
    assert (run.info.start_time, run.info.end_time) == (1700000000500, 1700000001000)
    assert (run.data.tags["hardware"], run.data.metrics["epoch_seconds"]) == ("cpu in float32", 0.25)
    assert curve(run) == [(row["epoch"], row["valid_loss"]) for row in read_json(RECORD)["history"]]


def curve(run):
    points = Store().client.get_metric_history(run.info.run_id, "valid_loss")
    return sorted((point.step, point.value) for point in points)


@pytest.mark.parametrize(("heard", "statuses"), [("1", ["FINISHED"]), ("9e12", ["RUNNING", "FINISHED"])])
def test_another_machines_run_is_taken_up_only_if_it_is_silent(heard, statuses):
    record = read_json(RECORD)
    Store().create(record, "s", {KEY: record["key"], OWNER: "elsewhere 1 1", HEARTBEAT: heard})
    synced()
    assert [run.info.status for run in all_runs()] == statuses


def test_a_run_that_another_machine_finished_first_is_not_kept_twice():
    synced()
    (first,), record = all_runs(), read_json(RECORD)
    note(record["key"], owner="here 1 1")
    Store().create(record, "s", {KEY: record["key"], OWNER: "here 1 1"})
    synced()
    assert [run.info.run_id for run in all_runs()] == [first.info.run_id]


def test_a_training_on_another_machine_is_heard_and_so_not_buried():
    record = read_json(RECORD)
    state = {"status": "RUNNING", "source": "s", "record": record, "weights": None}
    note(record["key"], owner="elsewhere 1 1", state=state)
    sync_training(Store(), read_journal(record["key"]))
    list(sync([]))
    assert [run.info.status for run in all_runs()] == ["RUNNING"]


def test_scores_on_valid_stay_apart_from_its_curves():
    change("r", "evaluate", split="valid")
    run_evaluate("r")
    synced()
    (run,) = all_runs()
    assert run.data.metrics["final_valid_loss"] == result("r", "metrics.json")["valid_loss"]
    assert [epoch for epoch, _ in curve(run)] == [1, 2, 3]


def test_large_predictions_are_not_uploaded(monkeypatch):
    monkeypatch.setattr("textmill.tracking.sync._MOST_PREDICTION_BYTES", 10)
    synced()
    uploaded = {file.path for file in Store().client.list_artifacts(all_runs()[0].info.run_id)}
    assert uploaded & {"predictions.csv", "report.html"} == {"report.html"}
