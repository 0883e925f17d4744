"""Which kinds of model there are. Finding them imports none."""

import re
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).parents[1]
_TEXT = ("words", "subwords", "characters")
_SETS_MODEL = re.compile(rb"^MODEL\b|^from .* as MODEL\b", re.MULTILINE)


class Takes(NamedTuple):
    task: str
    reads: tuple[str, ...]
    images: bool = False


BUILT_IN = {
    "gru": Takes("translation", _TEXT),
    "transformer": Takes("translation", ("subwords", "words", "characters")),
    "seq2seq": Takes("translation", ("pretrained",)),
    "encoder": Takes("classification", ("pretrained",)),
    "char-mlp": Takes("classification", ("characters",)),
    "ngram": Takes("classification", ("characters",)),
    "textcnn": Takes("classification", _TEXT),
    "conv2d": Takes("classification", ("numbers",), images=True),
    "mlp": Takes("classification", ("numbers",)),
    "perceptron": Takes("classification", ("numbers",)),
}
"""What each class says of itself, for commands that should not wait for torch."""
RUNTIMES = {
    "torch": "serving.with_torch",
    "torch-uncached": "serving.with_torch",
    "transformer": "runtime.transformer",
    "ctranslate2": "runtime.ctranslate",
    "ngram": "runtime.ngram.scoring",
    "encoder": "runtime.encoding_ctranslate",
    "encoder-onnx": "runtime.encoding_onnx",
}
"""The module behind each value of a bundle's `runtime`."""


def built_in_file(kind: str) -> Path:
    return PACKAGE / "models" / f"{kind.replace('-', '_')}.py"


def own_kinds(code: Path) -> dict[str, Path]:
    """The files in `code/models/` that set `MODEL`, and the folders there whose `model.py` does."""
    files = {path.stem: path for path in code.glob("models/[!_.]*.py")}
    files |= {path.parent.name: path for path in code.glob("models/[!_.]*/model.py")}
    return {
        name.replace("_", "-"): files[name] for name in sorted(files) if _SETS_MODEL.search(files[name].read_bytes())
    }
