"""eole and JoeyNMT training Transformer-Tiny, each timed by its own log.

Both get text that is already cut into our subwords, our allocator settings, and no work that we do not do:
no attention dropout, no attention statistics, no validation.
"""

import json
import re
from pathlib import Path
from statistics import harmonic_mean
from typing import Any

from benchmarks.peers import peer_python
from benchmarks.workspace import ALLOCATOR, run

BATCH_TOKENS = 2048
WARM_UP = 20
"""Steps that are not timed, for us too."""
_EOLE = ["configargparse", "ctranslate2>=4.9,<5", "pyonmttok", "pyahocorasick", "rapidfuzz", "sentencepiece<=0.2.2"]
_EOLE += ["subword-nmt", "tensorboard", "tokenizers", "waitress", "six"]
_JOEYNMT = ["sentencepiece==0.2.0", "subword-nmt", "tensorboard", "plotly", "future", "importlib-metadata"]
EOLE_SETTINGS: dict[str, dict[str, Any]] = {
    "bfloat16 autocast": {"compute_dtype": "bf16"},
    "pure bfloat16": {"compute_dtype": "bf16", "use_amp": False},
    "float32": {"compute_dtype": "fp32"},
    "bfloat16 compiled": {"compute_dtype": "bf16", "torch_compile": True},
}


def eole_python() -> Path:
    """It has the newest torch that eole allows, since eole cannot be imported with ours."""
    return peer_python("eole", [*_EOLE, "torch>=2.14,<2.15"], ["eole==0.6.4", "torch-optimi", "fasttext-wheel"])


def eole_config(model: dict[str, Any], training: dict[str, Any]) -> dict[str, Any]:
    """For a folder with train.en, train.de and vocab.txt. The arguments are added to what every benchmark sets."""
    shape = {"architecture": "transformer", "hidden_size": 128, "heads": 4}
    shape |= {"share_embeddings": True, "share_decoder_embeddings": True}
    shape |= {"embeddings": {"word_vec_size": 128, "position_encoding_type": "SinusoidalInterleaved"}}
    usual = {"model_path": "eole", "num_workers": 0, "bucket_size": 29_000}
    usual |= {"batch_type": "tokens", "batch_size": BATCH_TOKENS, "normalization": "tokens"}
    usual |= {"optim": "adamw", "adam_beta2": 0.98, "max_grad_norm": 1}
    usual |= {"attention_dropout": [0.0], "label_smoothing": 0.1, "log_attention_entropy": False}
    usual |= {"param_init_method": "xavier_uniform", "self_attn_backend": "pytorch", "save_checkpoint_steps": 0}
    config = {"data": {"train": {"path_src": "train.en", "path_tgt": "train.de"}}, "seed": 1, "report_every": WARM_UP}
    config |= {"src_vocab": "vocab.txt", "share_vocab": True, "vocab_size_multiple": 1}
    return config | {"model": shape | model, "training": usual | training}


def eole_speed(folder: Path, setting: str, steps: int) -> float:
    """Target tokens a second."""
    training = {"train_steps": WARM_UP + steps, "learning_rate": 0.001, "dropout": [0.3]} | EOLE_SETTINGS[setting]
    (folder / "eole.yaml").write_text(json.dumps(eole_config({"layers": 4, "transformer_ff": 256}, training)))
    # Once compiled, eole trains to the end and then cannot save its tied weights.
    command: list[str | Path] = [eole_python(), "-m", "eole.bin.main", "train", "-config", "eole.yaml"]
    log = run(command, ALLOCATOR, folder, "tensors share memory")
    return harmonic_mean([float(speed) for speed in re.findall(r"/\s*(\d+) tok/s", log)[1:]])


def joeynmt_speed(folder: Path, steps: int) -> float:
    """In float32: its half precision is for GPUs only."""
    python = peer_python("joeynmt", _JOEYNMT, ["joeynmt==2.3.0", "seaborn"])
    side = {"level": "word", "lowercase": False, "voc_file": "vocab.txt"}
    data = {
        "train": "train",
        "dev": "train",
        "dataset_type": "plain",
        "src": side | {"lang": "en"},
        "trg": side | {"lang": "de"},
    }
    stack = {"type": "transformer", "num_layers": 4, "num_heads": 4, "hidden_size": 128, "ff_size": 256, "dropout": 0.3}
    stack |= {"layer_norm": "pre", "embeddings": {"embedding_dim": 128, "scale": True}}
    training = {"optimizer": "adam", "learning_rate": 0.001, "clip_grad_norm": 1.0, "label_smoothing": 0.1}
    training |= {"scheduling": "exponential"}
    training |= {"batch_type": "token", "batch_size": BATCH_TOKENS, "normalization": "tokens", "overwrite": True}
    training |= {"updates": WARM_UP + steps, "epochs": 9, "logging_freq": WARM_UP, "validation_freq": 100_000}
    model = {"tied_embeddings": True, "tied_softmax": True, "encoder": stack, "decoder": stack}
    config = {"name": "tiny", "joeynmt_version": "2.3.0", "model_dir": "joeynmt", "use_cuda": False, "data": data}
    (folder / "joeynmt.yaml").write_text(json.dumps(config | {"training": training, "testing": {}, "model": model}))
    log = run([python, "-m", "joeynmt", "train", "joeynmt.yaml", "--skip-test"], ALLOCATOR, folder)
    return harmonic_mean([float(speed) for speed in re.findall(r"Tokens per Sec:\s*(\d+)", log)[1:]])
