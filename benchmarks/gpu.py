"""Every kind on a GPU beside the plain path, the large Multi30k recipe, and `encoder` beside Hugging Face's Trainer.

It needs neither DVC nor MLflow. With `--device cpu` it runs the same checks without graphs, and the recipe takes hours.
"""

import argparse
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from benchmarks.gpu_data import read_source
from benchmarks.gpu_encoder import beside_trainer
from benchmarks.gpu_kinds import check_kind
from benchmarks.gpu_recipe import large_recipe
from textmill.models.base.hardware import choose_hardware, tune_process
from textmill.runtime.kinds import BUILT_IN

_PARTS = ["kinds", "recipe", "encoder"]


def main(argv: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("TEXTMILL_MIRROR"), help="by default, download")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--kinds", nargs="+", choices=BUILT_IN, default=list(BUILT_IN))
    options = parser.parse_args(argv)
    hardware = choose_hardware(options.device, key="--device")
    tune_process(hardware)
    name = torch.cuda.get_device_name() if options.device == "cuda" else options.device
    results: dict[str, Any] = {"device": name, "torch": torch.__version__}
    sets = {source: read_source(options.data, source) for source in ("multi30k", "banking77", "digits")}

    def record(part: str, figures: dict[str, Any]) -> None:
        results[part] = figures
        print(part, json.dumps(figures), flush=True)

    with TemporaryDirectory() as scratch:
        if "kinds" in options.parts:
            for kind in options.kinds:
                record(kind, check_kind(kind, sets, options.device, Path(scratch, kind)))
            results["all_agree"] = all(results[kind]["agrees"] for kind in options.kinds)
        if "recipe" in options.parts:
            record("large_recipe", large_recipe(sets["multi30k"], options.device))
        if "encoder" in options.parts:
            record("beside_trainer", beside_trainer(sets["banking77"], options.device, Path(scratch, "trainer")))
    return results
