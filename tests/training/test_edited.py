"""A user's edit of a built-in kind holds in training, in prediction and in an export, or the export is refused."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import textmill
from tests.classification import cases
from tests.toys import GRU, TRANSFORMER, dataset, number_pairs, trained
from textmill.errors import UserError
from textmill.runtime.bundle import open_bundle
from textmill.runtime.calibration import softmax
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import PAD
from textmill.runtime.kinds import built_in_file
from textmill.shipping.export import export_model
from textmill.training.saving import save_bundle
from textmill.workspace.code import Code

PAIRS = dataset(*number_pairs(150, longest=3), "words")
SOURCES = ["one", "six two", "three four five", "two two one"]
TEXTS = [*cases.rows("words", 6, seed=2)[0], "z", "", "fizz quack " * 9]
STEP_ENDS = "        return model.decoder_norm(x)"
TRANSLATOR_EDITS = {
    "gelu": (TRANSFORMER, "F.relu(", "F.gelu(", "torch"),
    "renamed part": (TRANSFORMER, "encoder_norm", "last_norm", "torch"),
    "forward alone": (TRANSFORMER, "self.decoder_norm(x),", "self.decoder_norm(x).tanh(),", "torch-uncached"),
    "step alone": (TRANSFORMER, STEP_ENDS, f"{STEP_ENDS}.tanh()", "torch-uncached"),
    "step fails": (TRANSFORMER, STEP_ENDS, f"{STEP_ENDS}.gone", "torch-uncached"),
    "gru's forward": (GRU, "return hidden, None", "return hidden.flip(2), None", "torch-uncached"),
    "no reorder": (GRU, "self._states = self._states[torch.arange", "_ = self._states[torch.arange", "torch-uncached"),
    "no keep": (GRU, "self._source = tuple(", "_ = tuple(", "torch-uncached"),
    "no start": (GRU, "def start(", "def unused(", "torch"),
}


@pytest.fixture
def edited(tmp_path):
    """Writes the kind `mine` as an edited copy. Gives its `model` map and the folder of its code."""

    def edit(model, old, new):
        source = built_in_file(model["kind"]).read_text(encoding="utf-8")
        assert old in source
        (tmp_path / "code/models").mkdir(parents=True)
        (tmp_path / "code/models/mine.py").write_text(source.replace(old, new), encoding="utf-8")
        return model | {"kind": "mine"}, tmp_path / "code"

    return edit


def saved(model, code):
    """The bundle and its predictor, with the user's own file gone."""
    save_bundle(model, folder := code.with_name("model"), Code().add_kind("mine", code).own)
    code.rename(code.with_name("gone"))
    return open_bundle(folder), textmill.load(folder, trust_code=True)


@torch.no_grad()
def loss_by_forward(model, source, target):
    """For one pair of texts: the mean over the target's tokens and `<eos>`."""
    pair = Examples(model.codec.encode([source]), model.codec.targets.encode([target]))
    source, target = model.pad_source(pair.inputs), model.pad_target(pair.targets)
    logits = model.logits(model(source, model.previous_tokens(source, target))[0])
    in_training = model.loss(pair, model.Training(), 0) / model.units(pair)
    return torch.nn.functional.cross_entropy(logits[0], target[0]).item(), in_training.item()


@pytest.mark.parametrize("edit", TRANSLATOR_EDITS)
def test_an_edited_translator_learns_and_searches_by_its_forward(edit, edited, tmp_path, capsys):
    *change, runtime = TRANSLATOR_EDITS[edit]
    settings, code = edited(*change)
    model = trained(settings, *PAIRS, code=code, epochs=8, lr=0.02, batch_tokens=100)
    bundle, predictor = saved(model, code)
    for source, together in zip(SOURCES, predictor.rank(SOURCES), strict=True):
        by_forward, in_training = loss_by_forward(model, source, together.text)
        (alone,) = predictor.rank([source])
        assert alone.text == together.text
        assert [in_training, -together.score, -alone.score] == pytest.approx([by_forward] * 3, abs=1e-4)
    assert bundle.runtime == runtime
    assert ("`start` disagrees" in capsys.readouterr().err) == (runtime == "torch-uncached")
    twice = textmill.load([bundle.folder] * 2, trust_code=True).rank(SOURCES)
    assert [one.score for one in twice] == pytest.approx([one.score for one in predictor.rank(SOURCES)], abs=1e-4)
    if not edit.startswith("step"):  # An export decodes in its own way.
        with pytest.raises(UserError, match="exported"):
            export_model(bundle, tmp_path / "export")
        assert not (tmp_path / "export").exists()


@pytest.mark.parametrize(
    ("old", "new", "runtime"),
    [("F.relu(", "torch.relu(", "transformer"), ('runtime = "transformer"', 'runtime = "ctranslate2"', "ctranslate2")],
)
def test_an_edit_that_changes_no_arithmetic_still_predicts_without_torch(old, new, runtime, edited, tmp_path):
    settings, code = edited(TRANSFORMER, old, new)
    bundle, predictor = saved(trained(settings, *PAIRS, code=code, epochs=15, lr=0.02, batch_tokens=200), code)
    assert bundle.runtime == runtime and predictor.predict(["six"]) == ["Sechs"]
    assert export_model(bundle, tmp_path / "export") == "CTranslate2"


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("textcnn", "nn.ReLU()", "nn.GELU()"),
        ("textcnn", "scores.masked_fill(", "functional.gelu(scores).masked_fill("),
        ("char-mlp", "(self.embedding(ids) * real)", "(self.embedding(ids).tanh() * real)"),
    ],
    ids=["textcnn's head", "textcnn's forward", "char-mlp's forward"],
)
def test_an_edited_classifier_learns_predicts_and_exports_its_forward(case, old, new, edited, tmp_path):
    settings, code = edited(cases.CASES[case][0], old, new)
    model = cases.fit(settings, "characters", cases.rows("words", 150, noise=0.3), code=code)
    bundle, predictor = saved(model, code)
    inputs = model.codec.encode(TEXTS)
    ids = inputs.padded(PAD).astype(np.int64)
    with torch.no_grad():
        logits, first_class = model(torch.from_numpy(ids)), Ragged.from_lists([[0]] * len(TEXTS))
        loss = model.loss(Examples(inputs, first_class), model.Training(), 0)
    torch.testing.assert_close(loss, -logits.log_softmax(1)[:, 0].sum())
    expected = softmax((logits * model.scale).numpy())
    assert_allclose(predictor.probabilities(TEXTS), expected, atol=1e-5)
    assert_allclose([predictor.probabilities([text])[0] for text in TEXTS], expected, atol=1e-5)
    onnxruntime = pytest.importorskip("onnxruntime")
    export_model(bundle, tmp_path / "export")
    session = onnxruntime.InferenceSession(tmp_path / "export/model.onnx")
    assert_allclose(session.run(None, {"inputs": ids})[0], expected, atol=1e-4)


def test_an_export_that_would_miss_an_edit_is_refused(edited, tmp_path):
    pytest.importorskip("onnxruntime")
    halving = "    def logits(self, inputs):\n        return super().logits(inputs) / 2\n\n    def defaults("
    settings, code = edited(cases.CASES["mlp"][0], "    def defaults(", halving)
    bundle, _ = saved(cases.fit(settings, "numbers", cases.rows("numbers", 60, noise=0.3), code=code), code)
    with pytest.raises(UserError, match="differs from the model"):
        export_model(bundle, tmp_path / "export")
    assert not (tmp_path / "export").exists()


@pytest.mark.parametrize(
    ("old", "new", "runtime"),
    [
        ("_EPSILON = 3.0", "_EPSILON = 1.0", "ngram"),
        ("self.table.numpy(), inputs))[0]", "self.table.numpy(), inputs))[0] / 2", "torch"),
        ("self.config, slots", "self.config.model_copy(update={'words': 1}), slots", "torch"),
        ("self.config, slots", "self.config.model_copy(update={'characters': (3, 6)}), slots", "torch"),
    ],
    ids=["learning", "scoring", "fewer n-grams", "more n-grams"],
)
def test_an_edited_ngram_predicts_by_its_own_code_unless_only_its_learning_changed(old, new, runtime, edited):
    settings, code = edited({"kind": "ngram"}, old, new)
    data = cases.rows("words", 150, noise=0.3)
    model = cases.fit(settings, "characters", data, code=code, epochs=2, lr=4)
    bundle, predictor = saved(model, code)
    assert_allclose(predictor.probabilities(TEXTS), cases.predictor(model).probabilities(TEXTS), atol=1e-6)
    assert bundle.runtime == runtime
