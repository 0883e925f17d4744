"""A model with the code and the libraries that it needs to predict, where textmill is not installed."""

import shutil
import sys
from collections.abc import Mapping
from importlib.metadata import packages_distributions, version
from pathlib import Path

from textmill.files import STRAYS, read_json, write_files
from textmill.runtime.bundle import OWN_CODE, Bundle
from textmill.runtime.kinds import RUNTIMES
from textmill.workspace.code import LIBRARY_IMPORT, Code

_ALWAYS = ("numpy", "pydantic", "safetensors")
_FOR_RUNTIME = {
    "transformer": ("onnxruntime",),
    "ctranslate2": ("ctranslate2",),
    "ngram": ("scipy",),
    "encoder": ("ctranslate2", "scipy"),
    "encoder-onnx": ("onnxruntime", "scipy"),
}
_FOR_TOKENS = {"subwords": ("sentencepiece",), "words": ("spacy",)}


def prediction_code(bundle: Bundle) -> Code:
    code = Code().add_library("serving.loading", RUNTIMES[bundle.runtime])
    return code if bundle.runtime in _FOR_RUNTIME else code.add_kind(bundle.kind, bundle.own_code)


def requirements(bundle: Bundle, code: Code, *more: str) -> dict[str, str]:
    """Each library's installed version."""
    tokens = read_json(bundle.folder / "codec.json")["tokenize"]["kind"]
    names = {*_ALWAYS, *_FOR_RUNTIME.get(bundle.runtime, ("torch",)), *_FOR_TOKENS.get(tokens, ()), *more}
    if tokens == "pretrained":
        names.add("sentencepiece" if any(bundle.folder.glob("*.spm")) else "tokenizers")
        names.update(("transformers", "scipy") * ("torch" in names))
    if others := code.outside - sys.stdlib_module_names - names:
        providers = packages_distributions()
        names.update(name for module in others for name in providers.get(module, ()))
    return {name: version(name).partition("+")[0] for name in sorted(names)}


def copy_model(bundle: Bundle, code: Code, folder: Path) -> None:
    """With the user's code, which a bundle of format 1 lacks."""
    shutil.copytree(bundle.folder, folder, ignore=shutil.ignore_patterns(*STRAYS), copy_function=shutil.copyfile)
    write_files(folder / OWN_CODE, code.own)


def copy_library(files: Mapping[str, bytes], folder: Path, name: str) -> None:
    """As the package `name`. As `textmill` it would lose to any copy that was imported before it."""
    renamed = {path: LIBRARY_IMPORT.sub(rb"\g<1>%b\2\3" % name.encode(), source) for path, source in files.items()}
    write_files(folder, renamed | {"__init__.py": b""})
