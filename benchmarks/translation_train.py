"""Target tokens a second when training Transformer-Tiny on Multi30k, beside eole and JoeyNMT."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks.translation_peers import BATCH_TOKENS, WARM_UP, eole_speed, joeynmt_speed
from benchmarks.workspace import pairs, tensors
from textmill.models.base.hardware import choose_hardware, has_fast_bfloat16, tune_process
from textmill.runtime.codecs.codec import Codec, PairCodec, VocabConfig
from textmill.runtime.codecs.ragged import Examples
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.codecs.vocabulary import SPECIALS
from textmill.runtime.schema import Schema
from textmill.serving.modules import model_class
from textmill.tasks.choice import task_of
from textmill.training.fit import set_up
from textmill.training.steppers import choose_stepper
from textmill.workspace.params import read_entry

TINY = {"kind": "transformer", "encoder_layers": 4, "decoder_layers": 4, "feed_forward": 256, "dropout": 0.3}


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=80, help="timed steps, a multiple of 20")
    parser.add_argument("--compile", action="store_true", help="also try eole with torch.compile, which takes minutes")
    options = parser.parse_args(argv)
    english, german = pairs("multi30k", "train")
    schema = Schema(task="translation", inputs=("en",), target="de")
    codec = task_of(schema).fit_codec(
        TokenizeConfig(kind="subwords"), VocabConfig(size=10_000), lambda: [english], lambda: [german]
    )
    assert isinstance(codec, PairCodec)
    train = Examples(codec.encode(english), codec.encode(german))
    best, steps = "bfloat16" if has_fast_bfloat16("cpu") else "float32", options.steps
    speeds: dict[str, float] = {}

    def record(name: str, speed: float) -> None:
        speeds[name] = round(speed)
        print(f"{name:32}{speed:9,.0f} target tokens/s", flush=True)

    with TemporaryDirectory() as scratch:
        folder = _write_for_peers(Path(scratch), codec, english, german)
        for precision in dict.fromkeys([best, "float32"]):
            record(
                f"textmill {precision}",
                our_speed(codec, train, TINY, {"optimizer": "adamw", "precision": precision}, steps),
            )
        record("textmill with Muon", our_speed(codec, train, TINY, {"optimizer": "muon"}, steps))
        low = ["bfloat16 autocast", "pure bfloat16", *["bfloat16 compiled"] * options.compile]
        for setting in [*(low if best == "bfloat16" else []), "float32"]:
            record(f"eole {setting}", eole_speed(folder, setting, steps))
        record("JoeyNMT float32", joeynmt_speed(folder, 2 * WARM_UP))
    shipped_seconds = _shipped_run_seconds(steps)
    ours, eole = speeds[f"textmill {best}"], max(speed for name, speed in speeds.items() if name.startswith("eole"))
    limit = _product_speed(getattr(torch, best)) / _operations_per_token(train, len(np.unique(train.targets.values)))
    return {
        "ratio": round(ours / eole, 2),
        "ratio_with_muon": round(speeds["textmill with Muon"] / eole, 2),
        "ratio_float32": round(speeds["textmill float32"] / speeds["eole float32"], 2),
        "ratio_joeynmt": round(ours / speeds["JoeyNMT float32"], 2),
        "share_of_product_limit": round(ours / limit, 2),
        "eole_five_epochs_seconds": round(5 * (len(train.targets.values) + len(train)) / eole),
        "multi30k_transformer_seconds": shipped_seconds,
        "tokens_per_second": speeds,
    }


def our_speed(codec: Codec, train: Examples, model: dict[str, Any], settings: dict[str, Any], steps: int) -> float:
    entry = {"model": model, "train": {"batch_tokens": BATCH_TOKENS, "lr": 0.001} | settings}
    built, config = set_up(model_class(model["kind"]), entry, codec, train)
    hardware = choose_hardware("cpu", config.precision)
    tune_process(hardware)
    built.prepare(train, train, config)
    stepper = choose_stepper(built, train, config, hardware)
    batches = built.batches(train, config, np.random.default_rng(0))
    for rows in batches[:WARM_UP]:
        stepper.step(rows, config.lr, 0)
    started = time.perf_counter()
    tokens = sum(stepper.step(rows, config.lr, 0)[1] for rows in batches[WARM_UP : WARM_UP + steps])
    return tokens / (time.perf_counter() - started)


def _shipped_run_seconds(steps: int) -> int:
    """Of all its training steps, scaled up from a few as eole's five epochs are."""
    run = read_entry("runs", "multi30k-transformer")
    codec, train = tensors(run["dataset"])
    tokens = run["train"]["epochs"] * (len(train.targets.values) + len(train))
    return round(tokens / our_speed(codec, train, run["model"], run["train"], steps))


def _write_for_peers(folder: Path, codec: PairCodec, english: list[str], german: list[str]) -> Path:
    for language, texts in ("en", english), ("de", german):
        lines = (" ".join(codec.inputs.pieces(text)) + "\n" for text in texts)
        (folder / f"train.{language}").write_text("".join(lines), encoding="utf-8")
    (folder / "vocab.txt").write_text("\n".join(codec.inputs.tokens[len(SPECIALS) :]) + "\n", encoding="utf-8")
    return folder


def _operations_per_token(train: Examples, vocabulary: int) -> float:
    """Of the weights' products, forward and backward, with no padding, for the tokens that targets hold."""
    sources = (len(train.inputs.values) + len(train)) / (len(train.targets.values) + len(train))
    square, feed = 128 * 128, 2 * 128 * 256
    return 6 * (4 * sources * (6 * square + feed) + 4 * (6 * square + feed) + 128 * vocabulary)


def _product_speed(dtype: torch.dtype) -> float:
    """Operations a second, at best, on large square matrices."""
    x, seconds = torch.randn(2048, 2048).to(dtype), []
    for _ in range(8):
        started = time.perf_counter()
        x @ x
        seconds.append(time.perf_counter() - started)
    return 2 * 2048**3 / min(seconds)
