"""Whether the rows that the pipeline last prepared are today's. `dvc status` could tell, but it reads the test rows."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ruamel.yaml import YAML, YAMLError

from textmill.config import as_map
from textmill.workspace.layout import tensors_dir, tokens_dir, vocab_dir
from textmill.workspace.params import PARAMS, read_entry

_LOCK = Path("dvc.lock")


def is_prepared(dataset: str) -> bool:
    """Its train and validation rows are there, and neither their files nor their settings have changed since."""
    entry, tensors = read_entry("datasets", dataset), [tensors_dir(dataset, split) for split in ("train", "valid")]
    if not all(folder.is_dir() for folder in (vocab_dir(dataset), tokens_dir(dataset), *tensors)):
        return False
    source = read_entry("sources", entry["source"])
    if any(_changed_at(file) > tensors[0].stat().st_mtime for file in _given_files(source)):
        return False
    now = {f"sources.{entry['source']}": source} | {f"datasets.{dataset}.{key}": entry[key] for key in entry}
    then = _locked_params(f"fetch@{entry['source']}", f"tokenize@{dataset}", f"vocab@{dataset}")
    return all(then.get(key, value) == value for key, value in now.items())


def _changed_at(file: Path) -> float:
    """A file that was moved into place keeps the time at which it was written."""
    return max(file.stat().st_mtime, file.stat().st_ctime)


def _given_files(source: dict[str, object]) -> Iterator[Path]:
    for given in source.get("train"), source.get("valid"):
        for name in given if isinstance(given, list) else [given]:
            if isinstance(name, str) and (file := Path(str(source.get("folder")), name)).exists():
                yield file


def _locked_params(*stages: str) -> dict[str, object]:
    """As these stages last ran with them."""
    found: dict[str, object] = {}
    with suppress(FileNotFoundError, YAMLError, KeyError, TypeError):
        locked = YAML(typ="safe").load(_LOCK)["stages"]
        for stage in stages:
            found |= as_map(locked[stage]["params"][PARAMS.name], f"{_LOCK}: {stage}")
    return found
