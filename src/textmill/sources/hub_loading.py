"""Loading a Hugging Face set through `datasets`, and naming the cause where that fails."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from textmill.errors import UserError
from textmill.runtime.hub_client import set_up_hub_client
from textmill.sources.download import mirror_of, not_in_mirror
from textmill.sources.retrying import TIMEOUT_SECONDS, network_failure, retrying, unavailable
from textmill.sources.summary import some

_MAX_CSV_COLUMNS = 4096
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"


class HubSet:
    """Each split is loaded by itself, so that one which is not used, or has other columns, cannot stop the others."""

    def __init__(self, source: str, path: str, config: str | None, revision: str | None, scratch: Path) -> None:
        mirror = mirror_of(source)
        if mirror and not mirror.is_dir():
            raise not_in_mirror(source, mirror)
        if not mirror and Path(path).exists():
            raise UserError(f"sources.{source}.path: {path} is local, where DVC would miss a change; use kind: files")
        # Without these, `datasets` imports torch, and reports each use to the hub, even of local files.
        os.environ.update(USE_TORCH="0", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")
        set_up_hub_client()
        import datasets

        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
        # Or a set with no `revision` takes the column types that the hub's viewer guessed, and a mirror does not.
        datasets.config.USE_PARQUET_EXPORT = False
        self._source, self._config, self._scratch = source, config, scratch
        self._path, self._revision = (str(mirror.resolve()), None) if mirror else (path, revision)
        if mirror:
            datasets.disable_progress_bars()
        elif datasets.config.HF_HUB_OFFLINE:
            raise unavailable(source, "HF_HUB_OFFLINE is set", "Unset it")
        else:
            self._patiently(lambda: _check_access(path, revision, datasets.config.HF_ENDPOINT))
        self.splits = list(map(str, self._patiently(lambda: self._builder(scratch)).config.data_files))

    def load(self, split: str) -> Any:
        return self._patiently(lambda: self._prepare(split))

    def _builder(self, cache: Path) -> Any:
        import datasets

        return datasets.load_dataset_builder(self._path, self._config, revision=self._revision, cache_dir=str(cache))

    def _prepare(self, split: str) -> Any:
        builder = self._builder(self._scratch / split)
        for other in [name for name in builder.config.data_files if str(name) != split]:
            del builder.config.data_files[other]
        if builder.name == "csv":  # Its defaults would turn NA into nothing and 007 into 7.
            builder.config.keep_default_na, builder.config.na_values, builder.config.index_col = False, [""], False
            builder.config.converters = dict.fromkeys(_text_columns(builder.info.features), str)
        builder.download_and_prepare(verification_mode="no_checks")  # It would miss the other splits.
        return builder.as_dataset(split)

    def _patiently[T](self, step: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                return step()
            except UserError:
                raise
            except Exception as error:  # `datasets` passes on the errors of its many back ends.
                raise _explained(error, self._path, self._config) from error

        return retrying(self._source, f"reading {self._path} from the hub", attempt)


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


def _explained(error: Exception, path: str, config: str | None) -> Exception:
    """A failure of the network is left for `retrying` to name."""
    said = str(error)
    if re.search(r"\bgated (dataset|repo)", said):
        return _gated(path)
    if said.startswith(("Config name is missing", "BuilderConfig '")):
        names = some(re.findall("'(.*?)'", said[said.rindex("[") : said.rindex("]")]), 40)
        lacks = f"has no config {config!r}" if config else "has several configs"
        return UserError(f"the hub set {path} {lacks}; choose with --config (`config:` in params.yaml) from {names}")
    if "scripts are no longer supported" in said:
        return UserError(
            f"the hub set {path} is made by a script, which is never run. If the hub has converted it, pass "
            "--revision refs/convert/parquet"
        )
    if network_failure(error):
        return ConnectionError(said)
    cause = " ".join(str(error.__cause__ or error).split())
    return UserError(f"the files of the set {path} cannot be read: {cause[:500]}")


def _text_columns(features: Any) -> Iterable[int | str]:
    """Those that the set's card calls strings, or all if it gives no types."""
    if features is None:
        return range(_MAX_CSV_COLUMNS)
    return [name for name, kind in features.items() if getattr(kind, "dtype", None) in ("string", "large_string")]
