"""`encoder` beside Hugging Face's Trainer in training, and beside sentence-transformers in bulk prediction.

`ratio_train` and `ratio_predict` are the worse of the sets'. Each training is a new process, timed from raw texts to a
saved model. If ours is less accurate than the peer, it trains anew with more epochs, and the longer time counts.
"""

import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import textmill
from benchmarks import encoder_peers
from benchmarks.classification_sets import Splits, all_rows, data_parser, read_set, sample_of
from benchmarks.encoder_peers import texts_a_second
from benchmarks.peers import HUGGING_FACE, peer_python
from benchmarks.workspace import ALLOCATOR, run
from textmill.models.base.hardware import has_fast_bfloat16
from textmill.pretrained.budget import encoder_plan
from textmill.pretrained.finding import find_pretrained
from textmill.pretrained.usual import ENGLISH
from textmill.runtime.bundle import open_bundle
from textmill.runtime.encoding_onnx import FOLDER, GRAPH, Engine
from textmill.runtime.memory import keep_freed_memory
from textmill.serving.modules import load_model
from textmill.training.converting import write_encoder_graph

_BULK_TEXTS, _FEW_ROWS, _MORE_EPOCHS = 3000, 500, 2
_TRAIN = """
import json, sys, time
from pathlib import Path
job, started = json.loads(Path(sys.argv[1]).read_text()), time.perf_counter()
from benchmarks.classification_sets import train
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.training.saving import save_bundle
tokens = TokenizeConfig(kind="pretrained", pretrained=job["model"])
model = train(job, tokens, VocabConfig(), {"kind": "encoder"}, epochs=job["epochs"], device=job["device"])
save_bundle(model, Path(job["bundle"]))
print(time.perf_counter() - started)
"""


def main(argv: list[str]) -> dict[str, Any]:
    parser = data_parser(__doc__, ["trec", "banking77"])
    parser.add_argument("--pretrained", default=ENGLISH)
    parser.add_argument("--setfit", action="store_true", help=f"also train SetFit, and ours, on {_FEW_ROWS} rows")
    options, results = parser.parse_args(argv), {}
    model = str(find_pretrained(options.pretrained).download())
    for name in options.sets:
        splits = read_set(options.data, name)
        with TemporaryDirectory() as scratch:
            results[name] = _training(splits, model, Path(scratch)) | _prediction(splits, model, Path(scratch))
            if options.setfit:
                few = sample_of(splits, _FEW_ROWS, 0)
                results[name]["few_rows"] = {
                    "textmill": train_ours(few, model, Path(scratch, "few"), "auto"),
                    "setfit": _ask("setfit", peer_job(few, model), Path(scratch)),
                }
        print(name, json.dumps(results[name], indent=1), flush=True)
    worst = {key: min(one[key] for one in results.values()) for key in ("ratio_train", "ratio_predict")}
    return {"pretrained": options.pretrained, "sets": results, **worst, "ratio": min(worst.values())}


def _training(splits: Splits, model: str, scratch: Path) -> dict[str, Any]:
    """The ratio is 0 if ours never reaches the peer's accuracy."""
    peer, usual = (
        _ask("trainer", peer_job(splits, model), scratch),
        encoder_plan(len(splits["train"]["input"]))["epochs"],
    )
    tries = [train_ours(splits, model, scratch / "bundle", "auto")]
    while tries[-1]["accuracy"] < peer["accuracy"] and len(tries) <= _MORE_EPOCHS:
        tries.append(train_ours(splits, model, scratch / "bundle", usual + len(tries)))
    print("Trainer", peer, "textmill", tries, flush=True)
    ratio = peer["train_seconds"] / tries[-1]["train_seconds"] * (tries[-1]["accuracy"] >= peer["accuracy"])
    return {"trainer": peer, "textmill": tries, "ratio_train": round(ratio, 2)}


def train_ours(splits: Splits, model: str, bundle: Path, epochs: int | str, device: str = "cpu") -> dict[str, Any]:
    shutil.rmtree(bundle, ignore_errors=True)
    (job := bundle.with_suffix(".json")).write_text(
        json.dumps(splits | {"model": model, "bundle": str(bundle), "epochs": epochs, "device": device})
    )
    seconds = float(run([sys.executable, "-c", _TRAIN, job]).splitlines()[-1])
    right = np.array(textmill.load(bundle).predict(splits["test"]["input"])) == splits["test"]["target"]
    return {"epochs": epochs, "train_seconds": round(seconds, 1), "accuracy": float(right.mean())}


def _prediction(splits: Splits, model: str, scratch: Path) -> dict[str, Any]:
    """Every contestant has the weights that ours has just tuned."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    texts, bundle = (splits["test"]["input"] + splits["train"]["input"])[:_BULK_TEXTS], scratch / "bundle"
    tuned: Any = load_model(open_bundle(bundle))
    tuned.network.save_pretrained(shutil.copytree(model, scratch / "tuned", ignore=shutil.ignore_patterns("model*")))
    keep_freed_memory()  # As `textmill predict` does, and as the peer has it.
    speeds = {"textmill": texts_a_second(textmill.load(bundle).predict, texts)}
    peer = _ask("sentence_transformers", {"model": str(scratch / "tuned"), "texts": texts}, scratch)
    speeds["sentence-transformers"] = peer["texts_per_second"]
    write_encoder_graph(tuned.network, tuned.rows[None, -9:], scratch / "graph" / GRAPH)
    (bundle / FOLDER).mkdir(exist_ok=True)
    quantize_dynamic(scratch / "graph" / GRAPH, bundle / FOLDER / GRAPH, weight_type=QuantType.QInt8)
    engine = Engine(bundle, tuned.codec)
    speeds["ONNX Runtime in int8"] = texts_a_second(lambda some: engine.probabilities(tuned.codec.encode(some)), texts)
    ratio = round(speeds["textmill"] / speeds["sentence-transformers"], 2)
    rounded = {who: round(speed) for who, speed in speeds.items()}
    return {"texts_per_second": rounded, "peer_settings": peer["settings"], "ratio_predict": ratio}


def peer_job(splits: Splits, model: str) -> dict[str, Any]:
    return {"model": model, "train": all_rows(splits), "test": splits["test"]}


def _ask(peer: str, job: dict[str, Any], scratch: Path) -> dict[str, Any]:
    (file := scratch / "job.json").write_text(json.dumps(job | {"bfloat16": has_fast_bfloat16("cpu"), "device": "cpu"}))
    command: Sequence[str | Path] = [peer_python(*HUGGING_FACE), encoder_peers.__file__, peer, file]
    return dict(json.loads(run(command, ALLOCATOR | {"HF_HUB_DISABLE_TELEMETRY": "1"}).splitlines()[-1]))
