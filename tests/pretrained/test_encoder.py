import pickle
import shutil

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

import textmill
from tests.pretrained.tiny import POSITIONS, borrowed, encoded, save_encoder, tickets
from tests.toys import trained, untrained
from textmill.errors import UserError
from textmill.kernels.frozen import remembering_frozen
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.ragged import Ragged
from textmill.runtime.codecs.vocabulary import EOS, SOS, UNK
from textmill.runtime.kinds import built_in_file
from textmill.runtime.windows import cut_windows
from textmill.serving.modules import load_model
from textmill.training import encoder_runtime
from textmill.training.checkpoint import Checkpoints
from textmill.training.saving import save_bundle

ENCODER = {"kind": "encoder", "layers": 1}
ALONE = ENCODER | {"ngram": False}
NEW = tickets(60, seed=2)


def tuned(folder, model=ALONE, rows=None, **train):
    codec, examples = borrowed(folder, *(rows or tickets(150)))
    valid = encoded(codec, *tickets(45, seed=1))
    return trained(model, codec, examples, valid=valid, **{"lr": 0.005, "epochs": 4} | train)


def accuracy(answers, expected):
    return np.mean(np.array(answers) == expected)


@pytest.fixture(scope="module")
def model(bert):
    return tuned(bert)


@pytest.mark.parametrize(
    ("family", "runtime"),
    [(family, "encoder") for family in ("bert", "distilbert", "roberta", "xlm-roberta")]
    + [(family, "encoder-onnx") for family in ("mpnet", "electra")],
)
def test_any_encoder_learns_and_answers_from_its_bundle_alone(family, runtime, tmp_path):
    model = tuned(save_encoder(tmp_path / "pretrained", family))
    save_bundle(model, tmp_path / "bundle")
    shutil.rmtree(tmp_path / "pretrained")
    served = textmill.load(tmp_path / "bundle")
    assert open_bundle(tmp_path / "bundle").runtime == runtime
    assert accuracy(served.predict(NEW[0]), NEW[1]) >= 0.9
    plain = load_model(open_bundle(tmp_path / "bundle")).probabilities(model.codec.encode(NEW[0]))
    assert np.abs(served.probabilities(NEW[0]) - plain).mean() < 0.01


def test_it_starts_from_the_librarys_own_vectors(bert):
    model = tuned(bert, ALONE | {"layers": 0})
    ids = transformers.PreTrainedTokenizerFast.from_pretrained(bert)("My parcel is lost", return_tensors="pt")
    theirs = transformers.AutoModel.from_pretrained(bert)(ids["input_ids"]).last_hidden_state.mean(1)
    ours = model.vectors(model.codec.encode(["My parcel is lost", "a much longer text pads the first one"]))[:1]
    torch.testing.assert_close(ours, torch.nn.functional.normalize(theirs), atol=1e-5, rtol=0)


def test_only_the_upper_layers_change(bert, model):
    before = transformers.AutoModel.from_pretrained(bert).state_dict()
    changed = {name for name, weight in model.network.state_dict().items() if not torch.equal(weight, before[name])}
    assert changed and all(name.startswith("encoder.layer.1.") for name in changed)


def test_the_first_head_already_classifies(bert):
    model = tuned(bert, lr=1e-9, epochs=1)
    assert (
        accuracy(model.probabilities(model.codec.encode(NEW[0])).argmax(1), encoded(model.codec, *NEW).targets.values)
        > 0.6
    )


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.integers(4, 20), max_size=150), min_size=1, max_size=4))
def test_windows_hold_every_token_once_and_fit_the_model(model, rows):
    windows, texts = cut_windows(Ragged.from_lists(rows), model.codec.inputs.loan)
    assert windows.lengths.max() <= POSITIONS
    for number, row in enumerate(rows):
        own = [windows[index].tolist() for index in np.flatnonzero(texts == number)]
        assert all((window[0], window[-1]) == (SOS, EOS) for window in own)
        assert [token for window in own for token in window[1:-1]] == (row or [UNK])


def test_a_label_that_shows_only_past_the_models_limit_is_learned_and_read(bert, tmp_path):
    def buried(count, seed):
        texts, labels = tickets(count, seed)
        return [f"{'the ' * 40}{text} {text}" for text in texts], labels

    codec, examples = borrowed(bert, *buried(150, 0))
    save_bundle(trained(ALONE, codec, examples, lr=0.005, epochs=6), tmp_path)
    texts, labels = buried(60, 2)
    answers, too_long = textmill.load(tmp_path).answer([*texts, "help " * 30_000])
    assert accuracy(answers[:-1], labels) >= 0.85 and not too_long


def test_an_answer_depends_on_no_other_text_and_survives_pickling(model, tmp_path):
    save_bundle(model, tmp_path)
    served, texts = textmill.load(tmp_path), [*NEW[0], "", "\ud83d 좋다", "late " * 90]
    together = served.probabilities(texts)
    assert np.allclose(together, np.concatenate([served.probabilities([text]) for text in texts]), atol=1e-6)
    assert np.array_equal(pickle.loads(pickle.dumps(served)).probabilities(texts), together)


def test_a_users_special_tokens_are_text(model):
    assert model.codec.inputs.pieces("[SEP]") == ["[", "s", "##e", "##p", "]"]


def test_remembered_layers_give_the_same_gradients_and_are_not_run_again(model):
    def gradients():
        loss = model.logits(inputs).square().sum()
        return torch.autograd.grad(loss, [weight for weight in model.parameters() if weight.requires_grad])

    inputs, calls = model.codec.encode(NEW[0]), []
    plain = gradients()
    with remembering_frozen(model.network):
        model.all_logits(inputs)
        with model.network.encoder.layer[0].output.register_forward_hook(lambda *seen: calls.append(seen)):
            torch.testing.assert_close(gradients(), plain, atol=1e-3, rtol=1e-3)
    assert not calls and "forward" not in vars(model.network)


def test_a_resumed_training_ends_with_the_same_weights(bert, model, tmp_path):
    def stop(figures, epoch):
        if epoch == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tuned(bert, log=stop, checkpoints=Checkpoints(tmp_path / "state", "key", 0))
    assert b"word_embeddings" not in (tmp_path / "state").read_bytes()
    resumed = tuned(bert, checkpoints=Checkpoints(tmp_path / "state", "key", 0))
    torch.testing.assert_close(resumed.state_dict(), model.state_dict(), atol=0, rtol=0)


def test_ngram_votes_where_validation_shows_that_it_helps(bert, tmp_path):
    """The encoder's mean cannot tell the order of two words, and with no tuning it never will."""

    def ordered(count, seed):
        texts, _ = tickets(count, seed)
        labels = ["late parcel", "parcel late"] * (count // 2)
        return [f"{text} {label}" for text, label in zip(texts, labels, strict=True)], labels

    codec, examples = borrowed(bert, *ordered(150, 0))
    model = trained(ENCODER | {"layers": 0}, codec, examples, valid=encoded(codec, *ordered(60, 1)), epochs=1)
    save_bundle(model, tmp_path)
    texts, labels = ordered(60, 2)
    assert model.partner_weight > 0 and accuracy(textmill.load(tmp_path).predict(texts), labels) >= 0.95
    reloaded = load_model(open_bundle(tmp_path)).probabilities(codec.encode(texts))
    assert np.allclose(reloaded, model.probabilities(codec.encode(texts)), atol=1e-5)


def test_ngram_is_left_out_where_it_does_not_help(bert, tmp_path):
    codec, examples = borrowed(bert, *tickets(150))
    texts, labels = tickets(45, seed=1)
    model = trained(ENCODER, codec, examples, valid=encoded(codec, texts, labels[1:] + labels[:1]), epochs=1)
    save_bundle(model, tmp_path)
    assert model.partner_weight == 0 and not (tmp_path / "partner").exists()


def test_the_validation_rows_are_learned_only_if_asked(bert, model):
    assert not torch.equal(tuned(bert, learn_valid=False).head.weight, model.head.weight)


def test_weights_stay_unrounded_if_rounding_moves_the_answers(model, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder_runtime, "_MOST_MOVED", 0.0)
    save_bundle(model, tmp_path)
    plain = model.probabilities(model.codec.encode(NEW[0]))
    assert np.allclose(textmill.load(tmp_path).probabilities(NEW[0]), plain, atol=1e-4)


def test_an_edited_copy_is_served_by_its_own_code(bert, tmp_path):
    source = built_in_file("encoder").read_text()
    (tmp_path / "models").mkdir()
    (tmp_path / "models/mine.py").write_text(source.replace("[..., None]).sum(1)", "[..., None]).amax(1)"))
    save_bundle(tuned(bert, ALONE | {"kind": "mine"}, code=tmp_path), tmp_path / "bundle")
    assert open_bundle(tmp_path / "bundle").runtime == "torch"
    assert not (tmp_path / "bundle/onnx").exists() and not (tmp_path / "bundle/ctranslate2").exists()


def test_a_folder_that_changed_after_the_vocab_stage_is_refused(tmp_path):
    codec, examples = borrowed(save_encoder(tmp_path), *tickets(30))
    assert untrained(ALONE, codec, examples)
    save_encoder(tmp_path, seed=1)
    with pytest.raises(UserError, match="has changed since its tokens were read"):
        trained(ALONE, codec, examples)


def test_a_network_large_enough_for_the_fast_products_is_still_written_as_onnx(tmp_path, monkeypatch):
    monkeypatch.setattr("textmill.kernels.products._SMALL", 0)
    save_bundle(tuned(save_encoder(tmp_path / "pretrained", "mpnet")), tmp_path / "bundle")
    assert open_bundle(tmp_path / "bundle").runtime == "encoder-onnx"
