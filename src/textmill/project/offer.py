"""The pretrained model that `textmill add` gives a source: choosing it, saying what it costs, and fetching it."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from textmill.errors import UserError
from textmill.languages import language_of
from textmill.pretrained.budget import encoder_operations, translator_operations
from textmill.pretrained.families import check_family
from textmill.pretrained.finding import FOLDERS, Pretrained, find_pretrained, is_folder
from textmill.pretrained.usual import usual_encoder, usual_translator
from textmill.runtime.schema import Schema

_MOST_SECONDS = 15 * 60
_START_SECONDS = 15
_EFFICIENCY = 0.5  # Of the speed of matrix products alone, as measured on a CPU.
_BYTES_A_TOKEN = 4


class Sample(NamedTuple):
    """Some rows of train, and how many it has in all."""

    rows: list[tuple[str, str]]
    total: int


class Offer(NamedTuple):
    tokenize: dict[str, str]
    """The dataset's map."""
    copies: dict[Path, Path]
    """A folder's files by their places in the project."""


def take_offer(root: Path, schema: Schema, sample: Sample, named: str | None, only_if_quick: bool) -> Offer:
    """`named` is what the user gave as `--pretrained`. An error says why there is no such run."""
    translates = schema.task == "translation"
    languages = {"language": language_of(schema.inputs[0]), "target_language": language_of(schema.target)}
    tokenize = {"kind": "pretrained"} | {key: code for key, code in languages.items() if code and translates}
    model = find_pretrained(_as_found(named) if named else _usual(translates, tokenize, sample))
    config, shown = model.config(), named or model.name
    check_family(shown, config, translates)
    seconds = _training_seconds(config, sample, schema)
    if only_if_quick and seconds > _MOST_SECONDS:
        raise UserError(f"tuning {shown} on {sample.total:,} rows would take {_roughly(seconds)} on this machine")
    if model.folder is None:
        print(f"Downloading {shown} ({sum(model.sizes.values()) / 1e6:,.0f} MB) from the Hugging Face hub.", flush=True)
    folder = model.download()
    print(f"Tuning {shown} should take {_roughly(seconds)} on this machine.")
    if not is_folder(model.name):
        return Offer(tokenize | {"pretrained": model.name, "revision": model.revision}, {})
    place = _place_of(model, root)
    copies = {} if (root / place).exists() else {root / place / file: folder / file for file in model.sizes}
    return Offer(tokenize | {"pretrained": place.as_posix()}, copies)


def _as_found(named: str) -> str:
    path = Path(named).expanduser()
    return str(path.resolve()) if path.is_dir() else named.removeprefix("hf://")


def _usual(translates: bool, tokenize: dict[str, str], sample: Sample) -> str:
    if not translates:
        return usual_encoder([text for text, _ in sample.rows[:: 1 + len(sample.rows) // 1000]])
    if not {"language", "target_language"} <= tokenize.keys():
        raise UserError(
            f"the columns' names do not tell their languages, so give the model with --pretrained, such as "
            f"{usual_translator('en', 'de')}"
        )
    return usual_translator(tokenize["language"], tokenize["target_language"])


def _place_of(model: Pretrained, root: Path) -> Path:
    """A free folder of the project, or the one that holds these very files already."""
    place = FOLDERS / Path(model.name).name.lstrip(".")
    if (root / place).exists() and find_pretrained(str(root / place)).revision != model.revision:
        return place.with_name(f"{place.name}-{model.revision[:8]}")
    return place


def _training_seconds(config: dict[str, Any], sample: Sample, schema: Schema) -> float:
    translates, of_sets = schema.task == "translation", schema.task == "multilabel"
    size = sum(len(row[translates].encode(errors="replace")) for row in sample.rows) / len(sample.rows)
    tokens = round(sample.total * (size / _BYTES_A_TOKEN + 2))
    work = (
        translator_operations(config, tokens)
        if translates
        else encoder_operations(config, sample.total, tokens, of_sets)
    )
    return _START_SECONDS + work / (_EFFICIENCY * _operations_a_second())


def _operations_a_second() -> float:
    """The best of some products of a layer's size, on the device and in the precision that training will choose."""
    import torch

    from textmill.kernels.products import product
    from textmill.models.base.hardware import choose_hardware

    hardware, times = choose_hardware(), []
    x, weight = (torch.ones(rows, 384, dtype=hardware.dtype, device=hardware.device) for rows in (1024, 1536))
    for _ in range(20):
        started = time.perf_counter()
        float(product(x, weight)[0, 0])  # Reading a value waits for a GPU.
        times.append(time.perf_counter() - started)
    return 2 * x.numel() * len(weight) / min(times)


def _roughly(seconds: float) -> str:
    if seconds < 90:
        return "about a minute" if seconds > 45 else "under a minute"
    return f"about {seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"about {seconds / 3600:,.0f} hours"
