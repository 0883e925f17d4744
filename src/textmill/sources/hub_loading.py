"""Loading a Hugging Face set through `datasets`, and naming the cause where that fails."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.sources.download import mirror_of, not_in_mirror
from textmill.sources.retrying import TIMEOUT_SECONDS, network_failure, retrying, unavailable
from textmill.sources.summary import some

_MAX_CSV_COLUMNS = 4096
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"


def load_splits(name: str, path: str, config: str | None, revision: str | None, scratch: Path) -> Any:
    """The set's splits by name, for the source `name`."""
    mirror = mirror_of(name)
    if mirror and not mirror.is_dir():
        raise not_in_mirror(name, mirror)
    if not mirror and Path(path).exists():
        raise UserError(f"sources.{name}.path: {path} is local, where DVC would miss a change; use kind: files")
    # Without these, `datasets` imports torch, and reports each use to the hub, even of local files.
    os.environ.update(USE_TORCH="0", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")
    import datasets

    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    # Or a set with no `revision` takes the column types that the hub's viewer guessed, and a mirror does not.
    datasets.config.USE_PARQUET_EXPORT = False
    if mirror:
        datasets.disable_progress_bars()
        return _load(str(mirror.resolve()), config, None, scratch)
    if datasets.config.HF_HUB_OFFLINE:
        raise unavailable(name, "HF_HUB_OFFLINE is set", "Unset it")

    def attempt() -> Any:
        _check_access(path, revision, datasets.config.HF_ENDPOINT)
        return _load(path, config, revision, scratch)

    return retrying(name, f"reading {path} from the hub", attempt)


def _check_access(path: str, revision: str | None, endpoint: str) -> None:
    """One quick request. `datasets` would try a dead host for a minute, and hides some causes."""
    from huggingface_hub import HfApi, errors

    try:
        HfApi(endpoint).dataset_info(path, revision=revision, timeout=TIMEOUT_SECONDS)
    except errors.HFValidationError:
        raise UserError(f"{path!r} is not the name of a hub set, which has the form OWNER/SET") from None
    except errors.RevisionNotFoundError:
        raise UserError(f"the hub set {path} has no revision {revision!r}; name a branch, a tag or a commit") from None
    except errors.GatedRepoError:
        raise _gated(path) from None
    except errors.RepositoryNotFoundError:
        raise UserError(f"the hub has no set {path}. Correct its name or, if it is private, {_LOG_IN}") from None


def _gated(path: str) -> UserError:
    return UserError(f"the hub set {path} is gated. Accept its terms on its page, and then {_LOG_IN}")


def _load(path: str, config: str | None, revision: str | None, scratch: Path) -> Any:
    import datasets

    try:
        builder = datasets.load_dataset_builder(path, config, revision=revision, cache_dir=str(scratch))
        if builder.name == "csv":  # Its defaults would turn NA into nothing and 007 into 7.
            builder.config.keep_default_na, builder.config.na_values, builder.config.index_col = False, [""], False
            builder.config.converters = dict.fromkeys(_text_columns(builder.info.features), str)
        builder.download_and_prepare()
        return builder.as_dataset()
    except Exception as error:  # `datasets` passes on the errors of its many back ends.
        said = str(error)
        if "gated" in said.lower():
            raise _gated(path) from None
        if said.startswith(("Config name is missing", "BuilderConfig '")):
            names = some(re.findall("'(.*?)'", said[said.rindex("[") : said.rindex("]")]), 40)
            lacks = f"has no config {config!r}" if config else "has several configs"
            raise UserError(
                f"the hub set {path} {lacks}; choose with --config (`config:` in params.yaml) from {names}"
            ) from None
        if "scripts are no longer supported" in said:
            raise UserError(
                f"the hub set {path} is made by a script, which is never run. If the hub has converted it, pass "
                "--revision refs/convert/parquet"
            ) from None
        if network_failure(error):
            raise
        raise UserError(f"the files of the set {path} cannot be read: {str(error.__cause__ or error)[:500]}") from None


def _text_columns(features: Any) -> Iterable[int | str]:
    """Those that the set's card calls strings, or all if it gives no types."""
    if features is None:
        return range(_MAX_CSV_COLUMNS)
    return [name for name, kind in features.items() if getattr(kind, "dtype", None) in ("string", "large_string")]
