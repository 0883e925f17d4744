"""A trained model as a folder. Its index gives the format, the settings and the hashes of the other files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.files import hash_files, read_json
from textmill.runtime.kinds import RUNTIMES, own_kinds

FORMAT = 2
INDEX, WEIGHTS, OWN_CODE = "bundle.json", "weights.safetensors", "src"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    settings: dict[str, Any]
    """The run's `model` map, with every default filled in."""
    runtime: str
    """What predicts: `torch`, `torch-uncached`, or one that agreed with the model's own code when it was saved."""
    own_code: Path | None
    """For a user's own kind, the folder that holds `models/` and whatever that imports."""

    @property
    def kind(self) -> str:
        return str(self.settings.get("kind"))


def open_bundle(folder: Path, project_code: Path | None = None) -> Bundle:
    """If it is whole, and not from a later release. Format 1 holds no code, so its kind may be in `project_code`."""
    if not (folder / INDEX).is_file():
        raise UserError(f"no model in {folder}; `dvc repro` trains it or restores it, and `dvc pull` fetches it")
    try:
        index: dict[str, Any] = read_json(folder / INDEX)
        if index["format"] > FORMAT:
            raise UserError(
                f"the model in {folder} has format {index['format']}; upgrade textmill, which reads {FORMAT}"
            )
        for name, digest in index["sha256"].items():
            if hash_files(folder / name) != digest:
                raise ValueError(f"{name} has changed")
        settings = dict(index["model"])
        code = project_code if index["format"] == 1 else folder / OWN_CODE
        own_code = code if code and settings["kind"] in own_kinds(code) else None
        if (runtime := index.get("runtime", "torch")) not in RUNTIMES:
            raise UserError(f"the model in {folder} has the runtime {runtime!r}; upgrade textmill, which lacks it")
        return Bundle(folder, settings, runtime, own_code)
    except (ValueError, KeyError, TypeError, AttributeError, FileNotFoundError) as error:
        # With no target, that command would also undo the user's edits to their data.
        remedy = f"copy it again or, in its project, run `dvc checkout --force {folder}`"
        raise UserError(f"the model in {folder} is damaged ({error}); {remedy}") from None
