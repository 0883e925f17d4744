"""Tiny models with random weights, saved as the hub holds real ones, and made-up rows for them."""

import csv
import io
import json
import random
import string

import sentencepiece
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from tests.toys import DIGITS, number_pairs
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.schema import Schema
from textmill.tasks.choice import task_of

HINTS = {"billing": ["invoice", "refund"], "login": ["password", "locked"], "shipping": ["parcel", "late"]}
FILLERS = ["the", "my", "is", "please", "with", "this", "today", "help"]
POSITIONS = 34
_ENCODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
_ENCODERS = {
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 32},
    "electra": _ENCODER | {"embedding_size": 32},
}
_TRANSLATORS = {
    "t5": {"d_kv": 8, "d_ff": 48, "num_layers": 1, "num_heads": 4, "decoder_start_token_id": 0},
    "marian": {
        f"{side}_{key}": value
        for side in ("encoder", "decoder")
        for key, value in {"layers": 1, "attention_heads": 4, "ffn_dim": 48}.items()
    }
    | {"scale_embedding": True, "activation_function": "swish", "max_position_embeddings": 256, "init_std": 0.1},
}
_TRANSLATORS["mt5"] = _TRANSLATORS["t5"] | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}


def tickets(count, seed=0):
    rng, labels = random.Random(seed), [list(HINTS)[row % 3] for row in range(count)]
    words = ([rng.choice(HINTS[label]), *rng.choices(FILLERS, k=rng.randint(3, 7))] for label in labels)
    return [" ".join(rng.sample(row, len(row))) for row in words], labels


def write_tables(folder):
    """`t.csv` holds tickets, and `p.csv` pairs."""
    for name, header, columns in ("t", ("text", "label"), tickets(90)), ("p", ("en", "de"), number_pairs(90)):
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *zip(*columns, strict=True)])


def save_encoder(folder, family="bert", seed=0):
    words = [*FILLERS, *(word for hints in HINTS.values() for word in hints), *string.ascii_lowercase, "[", "]"]
    specials = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    vocabulary = [*specials, *words, *(f"##{letter}" for letter in string.ascii_lowercase)]
    tokenizer = Tokenizer(models.WordPiece({token: row for row, token in enumerate(vocabulary)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.add_special_tokens(specials)
    tokenizer.enable_truncation(8)  # As many published tokenizers have it.
    shape = _ENCODERS.get(family, _ENCODER) | {"max_position_embeddings": POSITIONS}
    _save(transformers.AutoModel, folder, family, seed, vocab_size=len(vocabulary), pad_token_id=1, **shape)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def save_translator(folder, family="t5"):
    """Its tokenizer lacks `ü` and braces, and turns `…` into three full stops."""
    letters = [*string.ascii_letters, *".:"]
    if family == "marian":
        pieces = ["</s>", "<unk>", *_marian_pieces(folder, letters), ">>deu<<", "<pad>"]
        (folder / "vocab.json").write_text(json.dumps({piece: row for row, piece in enumerate(pieces)}))
        ids = {"pad_token_id": len(pieces) - 1, "decoder_start_token_id": len(pieces) - 1, "eos_token_id": 0}
    else:
        words = [f"▁{word}" for word in (*DIGITS, *DIGITS.values()) if word.isascii()]
        pieces, ids = ["<pad>", "</s>", "<unk>", "▁", *words, *letters, "<extra_id_0>"], {}
        tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 2))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.NFKC(), pre_tokenizers.Metaspace()
        folder.mkdir(parents=True, exist_ok=True)
        tokenizer.save(str(folder / "tokenizer.json"))
    shape = _TRANSLATORS[family] | ids | {"d_model": 32, "vocab_size": len(pieces)}
    _save(transformers.AutoModelForSeq2SeqLM, folder, family, 0, **shape)
    return folder


def _marian_pieces(folder, letters):
    """Each language has a model of its own, and the two share one table."""
    pieces = {}
    folder.mkdir(parents=True, exist_ok=True)
    for name, texts in zip(("source.spm", "target.spm"), number_pairs(200), strict=True):
        lines, proto = [" ".join(letters), *(text.replace("ü", "u") for text in texts)], io.BytesIO()
        options = {"vocab_size": 90, "hard_vocab_limit": False, "character_coverage": 1.0, "minloglevel": 2}
        sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=proto, **options)
        (folder / name).write_bytes(proto.getvalue())
        model = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
        pieces |= dict.fromkeys(model.id_to_piece(list(range(3, len(model)))))
    return pieces


def _save(auto_class, folder, family, seed, **settings):
    torch.manual_seed(seed)
    network = auto_class.from_config(transformers.AutoConfig.for_model(family, **settings))
    if family == "marian":
        network.final_logits_bias.normal_(std=0.1)
    network.save_pretrained(folder)


def borrowed(folder, inputs, targets, task="classification", **tokenize):
    """The codec, and the rows as its ids."""
    schema = Schema(task=task, inputs=("en",), target="de")
    config = TokenizeConfig(kind="pretrained", pretrained=str(folder), **tokenize)
    codec = task_of(schema).fit_codec(config, VocabConfig(), lambda: [inputs], lambda: [targets])
    return codec, encoded(codec, inputs, targets)


def encoded(codec, inputs, targets):
    return Examples(codec.encode(inputs), codec.targets.encode(targets))
