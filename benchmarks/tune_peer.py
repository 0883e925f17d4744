"""fastText's autotune. It runs as a script, in the peers' environment."""

import json
import re
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil

from benchmarks.classification_peers import Rows, _zero_new_memory

_SEARCHED = ("epoch", "lr", "dim", "wordNgrams", "minn", "maxn", "bucket")


def autotune(splits: dict[str, Rows], seconds: int, threads: int) -> dict[str, Any]:
    """Its search gets all of the seconds. The training that it then ends with, and the one on all rows, are extra."""
    import fasttext

    ids = {
        name: index for index, name in enumerate(sorted({one for rows in splits.values() for one in rows["target"]}))
    }
    # Lower-cased and with the punctuation set apart, as fastText's tutorial advises.
    lines = {
        split: [
            f"__label__{ids[label]} " + re.sub(r"[^\w\s]", r" \g<0> ", text.lower()) + "\n"
            for text, label in zip(rows["input"], rows["target"], strict=True)
        ]
        for split, rows in splits.items()
    }
    with TemporaryDirectory() as scratch:
        for split, texts in (lines | {"all": lines["train"] + lines["valid"]}).items():
            Path(scratch, split).write_text("".join(np.random.default_rng(0).permutation(texts)), encoding="utf-8")
        _zero_new_memory(True)
        quiet, started, used = {"thread": threads, "verbose": 0}, time.perf_counter(), time.process_time()
        found = fasttext.train_supervised(
            f"{scratch}/train", autotuneValidationFile=f"{scratch}/valid", autotuneDuration=seconds, **quiet
        )
        spent, used = time.perf_counter() - started, time.process_time() - used
        settings = {name: getattr(found.f.getArgs(), name) for name in _SEARCHED}
        model = fasttext.train_supervised(f"{scratch}/all", **settings, **quiet)
        scored, share, _ = model.test(f"{scratch}/test")  # It skips the rows of a class that it has not learned.
    accuracy = round(scored * share / len(lines["test"]), 6)
    return {
        "accuracy": accuracy,
        "search_seconds": round(spent, 1),
        "cpu_seconds": round(used, 1),
        "settings": settings,
    }


def _limit_memory() -> None:
    """Autotune can ask for tens of gigabytes. It passes over a trial that is refused them, but not a killed process."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (psutil.virtual_memory().available // 2, resource.RLIM_INFINITY))


if __name__ == "__main__":
    _limit_memory()
    print(json.dumps(autotune(*json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))))
