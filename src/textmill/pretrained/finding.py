"""Finding a pretrained model's files, on the Hugging Face hub or in a folder. None of them is code or a pickle."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.files import hash_files, read_json
from textmill.runtime.hub_client import set_up_hub_client

FOLDERS = Path("data/pretrained")
"""Where a project keeps the models that came as folders."""
CONFIG = "config.json"
_TOKENIZERS = ("tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model", "spm.model")
_SMALL_FILES = (CONFIG, *_TOKENIZERS, "tokenizer_config.json", "merges.txt", "source.spm", "target.spm")
_WEIGHTS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
_SHARD = re.compile(r"model-\d+-of-\d+\.safetensors")
_CONVERTER = "SFconvertbot"
"""The hub's own account, which offers an old model's weights as safetensors in a pull request."""
_TIMEOUT_SECONDS = 15


class Unreachable(UserError):
    """The hub did not answer."""


@dataclass(frozen=True)
class Pretrained:
    name: str
    revision: str
    """A commit on the hub, or the hash of a folder's files."""
    sizes: dict[str, int]
    """Of the files that are needed, with the weights last."""
    folder: Path | None = None
    """Where they are, if all are on this machine."""

    def config(self) -> dict[str, Any]:
        path = self.folder / CONFIG if self.folder else _download(self.name, CONFIG, self.revision)
        try:
            return dict(read_json(path))
        except (ValueError, TypeError) as error:
            raise UserError(f"the {CONFIG} of {self.name} is damaged ({error})") from None

    def download(self) -> Path:
        """The folder that holds the files. From the hub they go to its client's cache, which all projects share."""
        return self.folder or [_download(self.name, file, self.revision) for file in self.sizes][-1].parent


def is_folder(name: str) -> bool:
    """By its form alone, so that a stray folder never stands in for a model on the hub."""
    return name.startswith(".") or Path(name).is_absolute() or Path(name).is_relative_to(FOLDERS)


def find_pretrained(name: str, revision: str | None = None) -> Pretrained:
    """A commit that was downloaded before needs no network, and nor does a branch while the hub cannot be reached."""
    if is_folder(name):
        return _in_folder(name)
    set_up_hub_client()
    if re.fullmatch("[0-9a-f]{40}", revision or "") and (cached := _in_cache(name, revision)):
        return cached
    try:
        return _on_hub(name, revision)
    except Unreachable:
        if cached := _in_cache(name, revision):
            return cached
        raise


def _in_folder(name: str) -> Pretrained:
    folder = Path(name)
    if not folder.is_dir():
        raise UserError(f"there is no folder {name}")
    files = _needed(name, [path.name for path in folder.iterdir() if path.is_file()])
    sizes = {file: (folder / file).stat().st_size for file in files}
    return Pretrained(name, hash_files(*(folder / file for file in files)), sizes, folder)


def _in_cache(name: str, revision: str | None) -> Pretrained | None:
    from huggingface_hub import try_to_load_from_cache

    with _explaining(name):
        config = try_to_load_from_cache(name, CONFIG, revision=revision)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    sizes = {path.name: path.stat().st_size for path in folder.iterdir() if path.is_file()}
    if sizes.keys().isdisjoint(_TOKENIZERS) or sizes.keys().isdisjoint((_WEIGHTS, _SHARD_INDEX)):
        return None
    return Pretrained(name, folder.name, {file: sizes[file] for file in _needed(name, sizes)}, folder)


def _on_hub(name: str, revision: str | None) -> Pretrained:
    from huggingface_hub import HfApi

    def listing(revision: str | None) -> tuple[str, dict[str, int]]:
        info = HfApi().model_info(name, revision=revision, files_metadata=True, timeout=_TIMEOUT_SECONDS)
        return str(info.sha), {file.rfilename: file.size or 0 for file in info.siblings or ()}

    with _explaining(name):
        commit, sizes = listing(revision)
        if sizes.keys().isdisjoint((_WEIGHTS, _SHARD_INDEX)) and (converted := _conversion(name, commit)):
            commit, sizes = listing(revision := converted)
    files = _needed(name, sizes)
    _download(name, CONFIG, revision)  # It finds out whether the model is gated, and lets the cache know the branch.
    return _in_cache(name, commit) or Pretrained(name, commit, {file: sizes[file] for file in files})


def _conversion(name: str, commit: str) -> str | None:
    """The hub's pull request that adds safetensors to just this commit, as most Opus-MT models have."""
    from huggingface_hub import HfApi

    for request in HfApi().get_repo_discussions(name, author=_CONVERTER, discussion_type="pull_request"):
        if request.author == _CONVERTER:
            commits = HfApi().list_repo_commits(name, revision=request.git_reference)
            if [earlier.commit_id for earlier in commits[1:2]] == [commit]:
                return commits[0].commit_id
    return None


def _needed(name: str, files: Iterable[str]) -> list[str]:
    there = set(files)
    if CONFIG not in there:
        raise UserError(f"{name} has no {CONFIG}, so it is not a model for the transformers library")
    if there.isdisjoint((_WEIGHTS, _SHARD_INDEX)):
        raise UserError(
            f"{name} has no {_WEIGHTS}. Weights in other forms are pickles, which can run code, so they are never "
            "loaded. If you trust the model, load it with transformers and give the folder of its `save_pretrained`"
        )
    if there.isdisjoint(_TOKENIZERS):
        raise UserError(f"{name} has no tokenizer; save that beside the model, with the tokenizer's `save_pretrained`")
    weights = [_WEIGHTS] if _WEIGHTS in there else [*sorted(filter(_SHARD.fullmatch, there)), _SHARD_INDEX]
    return [*(file for file in _SMALL_FILES if file in there), *weights]


def _download(name: str, file: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    with _explaining(name):
        return Path(str(hf_hub_download(name, file, revision=revision)))


@contextmanager
def _explaining(name: str) -> Iterator[None]:
    from huggingface_hub import constants, errors
    from huggingface_hub.utils import httpx

    try:
        yield
    except (OSError, httpx.HTTPError, errors.HFValidationError) as raised:
        error = (raised.__cause__ or raised) if isinstance(raised, errors.LocalEntryNotFoundError) else raised
        if isinstance(error, errors.GatedRepoError):
            raise UserError(
                f"the model {name} is gated. Accept its terms at {constants.ENDPOINT}/{name}, then run `hf auth login`"
            ) from None
        if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
            raise UserError(
                f"there is no model {name} on the hub. Check its name, or if it is private, run `hf auth login`"
            ) from None
        if isinstance(error, errors.RevisionNotFoundError):
            raise UserError(f"the model {name} has no such revision; correct or remove `tokenize.revision`") from None
        if isinstance(error, errors.HfHubHTTPError) and (status := error.response.status_code) < 429:
            raise UserError(f"the hub refused the model {name}, with the status {status}") from None
        if isinstance(error, OSError) and error.filename:
            raise UserError(f"the model {name} cannot be stored on this machine ({error})") from None
        raise Unreachable(
            f"the model {name} is not on this machine, and the hub cannot be reached ({str(error).splitlines()[0]}). "
            "Try again with a network, or give a folder that holds the model"
        ) from None
