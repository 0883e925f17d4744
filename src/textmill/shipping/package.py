"""A trained model as a folder that pip installs."""

import json
import keyword
import re
import sys
from collections.abc import Mapping
from pathlib import Path

import safetensors.numpy
from safetensors import safe_open

from textmill.files import filling_new_dir, hash_files, read_json, write_files, write_json
from textmill.runtime.bundle import INDEX, WEIGHTS, Bundle
from textmill.runtime.encoding import HEAD
from textmill.runtime.searching import LENGTHS
from textmill.serving.loading import load_predictor
from textmill.shipping.copying import copy_library, copy_model, prediction_code, requirements

_ENTRY = '''\
"""A model trained with textmill. `load().predict(texts)` gives its answers."""

from pathlib import Path

from ._textmill.errors import UserError
from ._textmill.runtime.bundle import OWN_CODE, open_bundle
from ._textmill.serving.loading import load_predictor

__all__ = ["SETTINGS", "UserError", "load"]
SETTINGS = {settings!r}


def load(*, device="auto", **settings):
    """The predictor. Keywords override the `SETTINGS` that the model was evaluated with."""
    folder = Path(__file__).parent / "model"
    return load_predictor([open_bundle(folder, folder / OWN_CODE)], SETTINGS | settings, "settings", device)
'''
_PROJECT = """\
[build-system]
requires = ["setuptools>=64"]
build-backend = "setuptools.build_meta"

[project]
name = "{name}"
version = "1.0+{weights}"
description = "A model of the kind {kind}, trained with textmill."
requires-python = ">=3.14"
dependencies = {dependencies}

[tool.setuptools]
packages = ["{name}"]
package-data = {{ "*" = ["**/*"] }}
"""


def write_package(run: str, bundle: Bundle, settings: Mapping[str, object], out: Path) -> tuple[str, list[str]]:
    """Returns the name to import, and the libraries that it needs."""
    name, code = _import_name(run), prediction_code(bundle)
    settled = load_predictor([bundle], settings, device="cpu").settings.model_dump(mode="json")
    needed = requirements(bundle, code)
    # A library may be newer within its major version, so that models of different ages install together.
    ranges = [f"{library}~={'.'.join([*found.split('.'), '0'][:2])}" for library, found in needed.items()]
    project = _PROJECT.format(
        name=name,
        kind=bundle.kind,
        weights=f"w{hash_files(bundle.folder / INDEX)[:12]}",
        dependencies=json.dumps(ranges),
    )
    with filling_new_dir(out) as folder:
        entry = _ENTRY.format(settings=settled)
        write_files(folder, {"pyproject.toml": project.encode(), f"{name}/__init__.py": entry.encode()})
        copy_model(bundle, code, folder / name / "model")
        _drop_converted_weights(bundle, folder / name / "model")
        copy_library(code.library, folder / name / "_textmill", f"{name}._textmill")
    return name, list(needed)


def _drop_converted_weights(bundle: Bundle, copy: Path) -> None:
    """A runtime has its own copy of the network, and a package cannot use torch's, which is four times the size."""
    if bundle.runtime not in ("transformer", "ctranslate2", "encoder", "encoder-onnx"):
        return
    with safe_open(bundle.folder / WEIGHTS, "numpy") as weights:
        names = {*LENGTHS, *HEAD}.intersection(weights.keys())
        (copy / WEIGHTS).write_bytes(safetensors.numpy.save({name: weights.get_tensor(name) for name in names}))
    index = read_json(copy / INDEX)
    index["sha256"][WEIGHTS] = hash_files(copy / WEIGHTS)
    write_json(copy / INDEX, index)


def _import_name(run: str) -> str:
    name = re.sub(r"\W", "_", run, flags=re.ASCII).strip("_")
    usable = name.isidentifier() and not keyword.iskeyword(name) and name not in sys.stdlib_module_names
    return name if usable else f"model_{name}".rstrip("_")
