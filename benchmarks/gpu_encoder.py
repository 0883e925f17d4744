"""`encoder` beside Hugging Face's Trainer on one device, each at its defaults, as the `encoder` benchmark has them."""

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks import encoder_peers
from benchmarks.encoder import peer_job, train_ours
from benchmarks.gpu_data import Rows
from benchmarks.gpu_models import weights_for
from benchmarks.workspace import run
from textmill.models.base.hardware import has_fast_bfloat16


def beside_trainer(rows: Rows, device: str, scratch: Path) -> dict[str, Any]:
    """The Trainer runs in this environment, and needs the package `accelerate` there."""
    weights = weights_for("encoder", rows.texts(), scratch / "weights")
    scratch.mkdir(exist_ok=True)
    job = peer_job(rows.splits, weights.folder) | {"bfloat16": has_fast_bfloat16(device), "device": device}
    (file := scratch / "job.json").write_text(json.dumps(job))
    peer = json.loads(run([sys.executable, encoder_peers.__file__, "trainer", file]).splitlines()[-1])
    ours = train_ours(rows.splits, weights.folder, scratch / "bundle", "auto", device)
    ratio = round(peer["train_seconds"] / ours["train_seconds"], 2)
    return {"weights": weights.origin, "trainer": peer, "textmill": ours, "ratio_train": ratio}
