"""Sentences a second at beam 5, from raw text to raw text, beside plain CTranslate2 on `textmill export`'s model."""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import torch

import textmill
from benchmarks.peers import CTRANSLATE2, peer_python
from benchmarks.workspace import ALLOCATOR, pairs, reproduce, run
from textmill.evaluation.bleu import MosesBleu
from textmill.runtime.memory import keep_freed_memory
from textmill.workspace.layout import model_dir

_PEER = """
import json, statistics, time, ctranslate2, sentencepiece
texts, threads = json.load(open("job.json"))
pieces, results = sentencepiece.SentencePieceProcessor("model/subwords.model"), {}
def timed(translator, texts, batch):
    started = time.perf_counter()
    found = translator.translate_batch(pieces.encode(texts, out_type=str), beam_size=5, max_batch_size=batch)
    return [pieces.decode(one.hypotheses[0]) for one in found], time.perf_counter() - started
for kind in "float32", "int8":
    tries, single = [], []
    for workers in {1, threads}:
        layout = {"inter_threads": workers, "intra_threads": threads // workers}
        translator = ctranslate2.Translator("model", compute_type=kind, **layout)
        tries += [timed(translator, texts, batch) for batch in (16, 32, 64, 128)]
        single.append(statistics.median(timed(translator, [text], 1)[1] for text in texts[:100]))
    results[kind] = [*min(tries, key=lambda one: one[1]), min(single)]
print(json.dumps(results))
"""


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", default="multi30k-transformer")
    parser.add_argument("--split", default="test")
    options = parser.parse_args(argv)
    if not Path(options.run).is_dir():
        reproduce(f"train@{options.run}", model_dir(options.run))
    english, german = pairs("multi30k", options.split)
    keep_freed_memory()  # As `textmill predict` does, and as the peer has it.
    predict = textmill.load(options.run, device="cpu", beam_size=5, length_penalty=1).predict
    python, rounds = peer_python(*CTRANSLATE2), []
    with TemporaryDirectory() as scratch:
        run(["textmill", "export", options.run, Path(scratch, "model")])
        Path(scratch, "job.json").write_text(json.dumps([english, torch.get_num_threads()]))
        for _ in range(3):  # In turns, since a machine's speed drifts. Each keeps its best.
            results = {"textmill": _measure(predict, english)}
            theirs = json.loads(run([python, "-c", _PEER], ALLOCATOR, Path(scratch)).splitlines()[-1])
            rounds.append(results | {f"CTranslate2 {kind}": result for kind, result in theirs.items()})
    metric, rows = MosesBleu("de", by_character=False), {}
    for name in rounds[0]:
        outputs, seconds, single = zip(*(results[name] for results in rounds), strict=True)
        rows[name] = {
            "sentences_per_second": round(len(english) / min(seconds)),
            "one_sentence_ms": round(1000 * min(single), 1),
            "bleu_tokenized": round(metric.score(metric.statistics(outputs[0], german).sum(0)), 2),
        }
        print(f"{name:28}{rows[name]}", flush=True)
    speed = {name: row["sentences_per_second"] for name, row in rows.items()}
    return {
        "ratio": round(speed["textmill"] / speed["CTranslate2 float32"], 2),
        "ratio_int8": round(speed["textmill"] / speed["CTranslate2 int8"], 2),
        "bleu_gap": round(rows["textmill"]["bleu_tokenized"] - rows["CTranslate2 int8"]["bleu_tokenized"], 2),
        "rows": rows,
    }


def _measure(predict: Callable[[list[str]], list[str]], texts: list[str]) -> tuple[list[str], float, float]:
    """The translations, the best seconds for all of them, and the median for one."""
    outputs, seconds = min((_timed(predict, texts) for _ in range(4)), key=lambda one: one[1])
    return outputs, seconds, median(_timed(predict, [text])[1] for text in texts[:100])


def _timed(predict: Callable[[list[str]], list[str]], texts: list[str]) -> tuple[list[str], float]:
    started = time.perf_counter()
    return predict(texts), time.perf_counter() - started
