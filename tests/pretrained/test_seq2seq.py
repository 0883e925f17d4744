import shutil

import ctranslate2
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

import textmill
from tests.pretrained.tiny import borrowed
from tests.toys import number_pairs, trained, translator_of, untrained
from textmill.errors import UserError
from textmill.runtime.bundle import open_bundle
from textmill.runtime.codecs.codec import load_codec
from textmill.runtime.codecs.vocabulary import SOS, UNK
from textmill.runtime.ctranslate import Started
from textmill.training import agreement
from textmill.training.saving import save_bundle

SEQ2SEQ = {"kind": "seq2seq", "dropout": 0}
LANGUAGES = {"language": "en", "target_language": "de"}
every = pytest.mark.parametrize("family", ["t5", "mt5", "marian"])


def pairs(folder, rows=None, **tokenize):
    return borrowed(folder, *(rows or number_pairs(300, longest=1)), "translation", **LANGUAGES | tokenize)


@every
def test_untuned_it_computes_what_the_library_does(family, translators):
    codec, examples = pairs(translators[family], (["one two", "six"], ["Eins Zwei", "Sechs"]))
    model = untrained(SEQ2SEQ, codec, examples).eval()
    model.load_pretrained()
    rows, source = torch.tensor(codec.inputs.loan.rows), model.pad_source(examples.inputs)
    previous = model.previous_tokens(source, model.pad_target(examples.targets))
    ids = rows[torch.cat([model.prefix, source[0]])][None]
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(translators[family])
    theirs = network(input_ids=ids, decoder_input_ids=rows[previous[:1]]).logits[..., rows]
    torch.testing.assert_close(model.logits(model(source, previous)[0])[:1], theirs, atol=1e-4, rtol=1e-4)
    assert rows[SOS] == network.config.decoder_start_token_id


@every
def test_it_learns_and_answers_from_its_bundle_alone(family, translators, tmp_path):
    """`Fünf` has a letter that the pretrained tokenizer lacks."""
    folder = shutil.copytree(translators[family], tmp_path / "pretrained")
    model = trained(SEQ2SEQ, *pairs(folder), lr=0.01, epochs=20, batch_tokens=200, label_smoothing=0)
    save_bundle(model, tmp_path / "bundle")
    shutil.rmtree(folder)
    texts, expected = ["five", "three", "six"], ["Fünf", "Drei", "Sechs"]
    served = textmill.load(tmp_path / "bundle")
    assert open_bundle(tmp_path / "bundle").runtime == "ctranslate2"
    assert served.predict(texts) == translator_of(model).predict(texts) == expected
    assert "https://example.org" in served.predict(["three https://example.org"])[0]
    seen = served.attention("three")
    assert seen.weights.shape == (len(seen.output), len(seen.source)) and "".join(seen.source) == "▁three<eos>"


@pytest.mark.parametrize("family", ["t5", "marian"])
@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.text("aZ.ü{}<>/s…²ﬁ좋🙂", min_size=1, max_size=6), min_size=1, max_size=4).map(" ".join))
def test_no_character_of_a_target_is_lost(family, translators, tmp_path_factory, text):
    folder = tmp_path_factory.getbasetemp() / f"codec-{family}"
    pairs(translators[family], ([text], [f"{text} </s>"]))[0].save(folder)
    codec = load_codec(folder)
    assert codec.decode(codec.targets.encode([f"{text} </s>"]).values.tolist()) == f"{text} </s>"
    assert UNK not in codec.encode([text]).values


def test_t5_is_told_the_languages_and_marian_can_be_told_its_target(translators):
    t5, marian = pairs(translators["t5"])[0], pairs(translators["marian"], prefix=">>deu<<")[0]
    assert t5.decode(t5.inputs.before) == t5.tokenize.prefix == "translate English to German:"
    assert marian.decode(marian.inputs.before) == ">>deu<<" and len(marian.inputs.before) == 1
    assert pairs(translators["marian"])[0].inputs.before == []


def test_weights_stay_unrounded_if_rounding_raises_the_loss(translators, tmp_path, monkeypatch):
    model = trained(SEQ2SEQ, *pairs(translators["t5"]), lr=0.01, epochs=3)
    save_bundle(model, tmp_path / "rounded")
    monkeypatch.setattr(agreement, "_MOST_HARM", -1)
    save_bundle(model, tmp_path / "exact")
    rounded, exact = (Started(ctranslate2.Translator, tmp_path / name)() for name in ("rounded", "exact"))
    assert rounded.compute_type.startswith("int8") and exact.compute_type == "float32"


def test_a_length_past_the_models_positions_is_refused(translators):
    with pytest.raises(UserError, match=r"tokenize\.max_length: .* at most 222 tokens"):
        untrained(SEQ2SEQ, *pairs(translators["marian"], max_length=300))
