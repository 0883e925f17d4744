"""A run behind `mlflow models serve`, or exported, as a function of raw texts."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import torch

from benchmarks.workspace import environment
from textmill.errors import UserError
from textmill.runtime.bundle import open_bundle
from textmill.runtime.cells import parse_numbers
from textmill.runtime.codecs.codec import PairCodec
from textmill.runtime.codecs.vocabulary import PAD
from textmill.runtime.predictor import Predictor
from textmill.shipping.export import export_model
from textmill.tracking.location import PRIVATE, tracking_uri
from textmill.workspace.layout import model_dir

Predict = Callable[[list[str]], object]
_ONE_LARGE_REQUEST = {"TEXTMILL_MAX_ROWS": "20000", "TEXTMILL_MAX_CHARACTERS": "16000000"}


@contextmanager
def served(run: str) -> Iterator[Predict]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    def predict(texts: list[str]) -> object:
        connection = HTTPConnection("127.0.0.1", port)
        connection.request(
            "POST", "/invocations", json.dumps({"inputs": texts}).encode(), {"Content-Type": "application/json"}
        )
        return json.load(connection.getresponse())["predictions"]

    command = [
        sys.executable,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        f"models:/{run}@current",
        "--env-manager",
        "local",
        "-p",
        str(port),
    ]
    env = environment(PRIVATE | _ONE_LARGE_REQUEST | {"MLFLOW_TRACKING_URI": tracking_uri()})
    server = subprocess.Popen(
        command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        for _ in range(600):
            if server.poll() is not None:
                raise UserError(f"MLflow cannot serve {run}; run `textmill sync`")
            try:
                predict([""])
                break
            except ConnectionError:
                time.sleep(0.2)
        yield predict
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def exported(run: str, predictor: Predictor, folder: Path) -> Predict | None:
    """None for a kind that has no export."""
    try:
        export_model(open_bundle(model_dir(run)), folder)
    except UserError:
        return None
    codec = predictor.codec
    if isinstance(codec, PairCodec):
        import ctranslate2

        translator = ctranslate2.Translator(str(folder), inter_threads=torch.get_num_threads(), intra_threads=1)
        return lambda texts: translator.translate_batch(
            list(map(codec.inputs.pieces, texts)), beam_size=5, max_batch_size=64
        )
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)

    def predict(texts: list[str]) -> object:
        if codec.schema.numeric:
            return session.run(None, {"inputs": parse_numbers(texts, len(codec.inputs))})
        ids = codec.encode(texts)
        batches = np.array_split(ids.lengths.argsort(), 1 + len(texts) // 32)
        return [session.run(None, {"inputs": ids.take(rows).padded(PAD).astype(np.int64)}) for rows in batches]

    return predict
