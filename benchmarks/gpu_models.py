"""Pretrained models for the `gpu` benchmark, or random ones of the same shape where they cannot be downloaded."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from tokenizers import implementations

from textmill.errors import UserError
from textmill.pretrained.finding import find_pretrained
from textmill.pretrained.usual import ENGLISH

_T5 = "google-t5/t5-small"
_E5_SHAPE = {"hidden_size": 384, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 1536}


class Weights(NamedTuple):
    folder: str
    origin: str


def weights_for(kind: str, texts: list[str], scratch: Path) -> Weights:
    """A random model's tokenizer is learned from `texts`."""
    name, save_random = {"encoder": (ENGLISH, _save_bert), "seq2seq": (_T5, _save_t5)}[kind]
    try:
        return Weights(str(find_pretrained(name).download()), name)
    except UserError:
        scratch.mkdir(parents=True)
        torch.manual_seed(0)
        save_random(texts, scratch)
        return Weights(str(scratch), f"random, in the shape of {name}, which could not be downloaded")


def _save_bert(texts: list[str], folder: Path) -> None:
    config, tokenizer = transformers.BertConfig.from_dict(_E5_SHAPE), implementations.BertWordPieceTokenizer()
    tokenizer.train_from_iterator(iter(texts), config.vocab_size, min_frequency=1, show_progress=False)
    transformers.BertTokenizer(vocab=tokenizer.get_vocab()).save_pretrained(folder)
    transformers.BertModel(config).save_pretrained(folder)


def _save_t5(texts: list[str], folder: Path) -> None:
    config = transformers.T5Config.from_dict({"decoder_start_token_id": 0})
    tokenizer = implementations.SentencePieceUnigramTokenizer()
    specials: list[Any] = ["<pad>", "</s>", "<unk>"]
    tokenizer.train_from_iterator(iter(texts), special_tokens=specials, unk_token="<unk>", show_progress=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
