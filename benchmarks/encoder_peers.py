"""The peers of the `encoder` benchmark. It runs in their environment, and imports nothing of textmill."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

Job = dict[str, Any]


def texts_a_second(predict: Callable[[list[str]], object], texts: list[str], tries: int = 2) -> float:
    predict(texts[:64])
    times = []
    for _ in range(tries):
        started = time.perf_counter()
        predict(texts)
        times.append(time.perf_counter() - started)
    return len(texts) / min(times)


def trainer(job: Job) -> dict[str, float]:
    """Hugging Face's Trainer at its usual three epochs, from raw texts to a saved model, with its imports."""
    started = time.perf_counter()
    import transformers

    names, on_cpu = sorted(set(job["train"]["target"])), job["device"] == "cpu"
    tokenizer = transformers.AutoTokenizer.from_pretrained(job["model"])

    def rows(split: str) -> list[dict[str, Any]]:
        inputs = tokenizer(job[split]["input"], truncation=True)["input_ids"]
        classes = map(names.index, job[split]["target"])
        return [{"input_ids": ids, "labels": index} for ids, index in zip(inputs, classes, strict=True)]

    # On a CPU, plain attention trains quicker than the default, whose dropout is computed in float32.
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        job["model"], num_labels=len(names), attn_implementation="eager" if on_cpu else "sdpa"
    )
    with TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            use_cpu=on_cpu,
            bf16=job["bfloat16"],
            train_sampling_strategy="group_by_length",
            per_device_train_batch_size=32,
            per_device_eval_batch_size=32,
            learning_rate=1e-4,
            warmup_steps=0.1,
            optim="adamw_torch_fused",
            save_strategy="no",
            disable_tqdm=True,
        )
        fitting: Any = transformers.Trainer(model, arguments, train_dataset=rows("train"), processing_class=tokenizer)
        fitting.train()
        fitting.save_model()
        seconds = time.perf_counter() - started
        found = fitting.predict(rows("test"))  # They come back grouped by length, not in their order.
    return {"train_seconds": seconds, "accuracy": float((found.predictions.argmax(1) == found.label_ids).mean())}


def setfit(job: Job) -> dict[str, float]:
    """With its defaults, but twenty pairs a row, as its paper has, in place of every pair."""
    started = time.perf_counter()
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(job["model"])
    rows = Dataset.from_dict({"text": job["train"]["input"], "label": job["train"]["target"]})
    with TemporaryDirectory() as scratch:
        arguments = TrainingArguments(scratch, num_iterations=20, save_strategy="no", report_to="none")
        Trainer(model, arguments, train_dataset=rows).train()
    seconds = time.perf_counter() - started
    return {"train_seconds": seconds, "accuracy": _accuracy(list(model.predict(job["test"]["input"])), job)}


def sentence_transformers(job: Job) -> dict[str, Any]:
    """The vectors alone, under whichever precision, attention and batch size is quickest on some of the texts."""
    from sentence_transformers import SentenceTransformer

    ways = {}
    for dtype, attention in product(["bfloat16" if job["bfloat16"] else "float32"], ["sdpa", "eager"]):
        model = SentenceTransformer(job["model"], model_kwargs={"dtype": dtype, "attn_implementation": attention})
        for size in 32, 64, 128:
            ways[f"{dtype}, {attention}, batches of {size}"] = partial(model.encode, batch_size=size)
    best = max(ways, key=lambda way: texts_a_second(ways[way], job["texts"][:1500], tries=1))
    return {"texts_per_second": texts_a_second(ways[best], job["texts"]), "settings": best}


def _accuracy(answers: list[str], job: Job) -> float:
    return sum(map(str.__eq__, map(str, answers), job["test"]["target"], strict=True)) / len(answers)


if __name__ == "__main__":
    peers = {peer.__name__: peer for peer in (trainer, setfit, sentence_transformers)}
    print("\n" + json.dumps(peers[sys.argv[1]](json.loads(Path(sys.argv[2]).read_text()))))
