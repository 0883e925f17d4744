import pytest

from tests.classification.cases import CASES, accuracy, codec_for, examples, rows
from textmill.errors import UserError
from textmill.serving.modules import model_class
from textmill.training.fit import Data, Supervision, fit


def data_for(kind):
    train, valid = rows(kind, 150), rows(kind, 40, seed=1)
    codec = codec_for(kind, *train)
    return Data(codec, examples(codec, *train), examples(codec, *valid))


@pytest.mark.parametrize("case", ["ngram", "mlp"])
def test_it_needs_no_project_and_leaves_no_trace(case, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model, kind = CASES[case]
    fitted = fit(model_class(case), {"model": model}, data_for(kind))
    assert not fitted.model.training and accuracy(fitted.model, *rows(kind, 50, seed=2)) > 0.9
    losses = [epoch["valid_calibrated_loss"] for epoch in fitted.history]
    assert losses[fitted.best_epoch - 1] == min(losses)
    assert not list(tmp_path.iterdir()) and capsys.readouterr() == ("", "")


def test_a_supervisor_sees_the_settled_settings_and_each_epoch():
    plans, epochs = [], []

    def supervise(model, config, hardware):
        plans.append(config)
        return Supervision(lambda figures, epoch: epochs.append(epoch))

    settings = {"model": {"kind": "mlp"}, "train": {"epochs": 3, "batch_size": "auto"}}
    fit(model_class("mlp"), settings, data_for("numbers"), supervise)
    assert [(config.epochs, config.batch_size) for config in plans] == [(3, 16)] and epochs == [1, 2, 3]


def test_muon_is_refused_where_it_has_nothing_to_do():
    settings = {"model": {"kind": "perceptron"}, "train": {"optimizer": "muon"}}
    with pytest.raises(UserError, match=r"runs\.a\.train\.optimizer: this kind has no matrices"):
        fit(model_class("perceptron"), settings, data_for("numbers"), key="runs.a")
