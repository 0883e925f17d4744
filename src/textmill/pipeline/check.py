"""The check stage. It comes first, so that a mistake stops `dvc repro` before DVC has removed any model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import create_model

from textmill.config import as_map, choose, nearest, parse
from textmill.errors import UserError
from textmill.files import replacing_dir, write_files
from textmill.pipeline.fingerprints import STAGES, fingerprints
from textmill.pipeline.rehearsal import check_labels, earlier_data, rehearse
from textmill.pretrained.finding import FOLDERS
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.kinds import BUILT_IN, Takes, own_kinds
from textmill.sources.fetch import parse_source
from textmill.tasks.choice import task_of
from textmill.tasks.settings import parse_training
from textmill.tasks.task import Task
from textmill.workspace.layout import CODE, FINGERPRINTS, VECTORS
from textmill.workspace.names import unusable_names
from textmill.workspace.originals import keep_originals
from textmill.workspace.params import EvaluateConfig, read_entry, read_params
from textmill.workspace.sharing import read_sharing

_PLAIN_KEYS = {"lr", "epochs", "seed"}


class _Dataset(NamedTuple):
    task: Task
    tokens: str
    vectors: str | None


def run_check() -> None:
    sources = read_params()["sources"].values()
    folders = [Path(str(entry["folder"])) for entry in sources if isinstance(entry, dict) and "folder" in entry]
    keep_originals([*folders, VECTORS, FOLDERS])
    kinds = check_params()
    with replacing_dir(FINGERPRINTS) as folder:
        write_files(folder, fingerprints(STAGES, kinds))


def check_params() -> dict[str, str]:
    """Each run's kind. The error lists every mistake, except those in an entry that rests on a mistaken one."""
    params = read_params()
    mistakes = list(unusable_names(params))
    read_sharing(Path())
    checked: dict[str, dict[str, Any]] = {section: {} for section in params}

    def rests_on(section: str, name: object, key: str) -> Any:
        return checked[section].get(choose(name, params[section], key))

    steps: dict[str, Callable[[str], Any]] = {
        "sources": _check_source,
        "datasets": partial(_check_dataset, partial(rests_on, "sources")),
        "runs": partial(_check_run, partial(rests_on, "datasets")),
    }
    for section, step in steps.items():
        for name in params[section]:
            try:
                checked[section][name] = step(name)
            except UserError as error:
                mistakes.append(str(error))
    if mistakes:
        raise UserError("\n".join(mistakes))
    return checked["runs"]


def takes(kind: str, code: Path = CODE) -> Takes:
    if kind not in own_kinds(code):
        return BUILT_IN[kind]
    from textmill.serving.modules import model_class

    found = model_class(kind, code)
    return Takes(found.task, found.reads, found.reads_images)


def _check_source(name: str) -> Task:
    source = parse_source(name, read_entry("sources", name))
    if not source.folder.is_dir():
        others = [path.as_posix() for path in source.folder.parent.glob("*") if path.is_dir()]
        hint = nearest(source.folder.as_posix(), others)
        raise UserError(f"sources.{name}.folder: there is no {source.folder}; correct it, or run `dvc pull`{hint}")
    source.check_files(name)
    return task_of(source.describe())


def _check_dataset(source: Callable[[object, str], Task | None], name: str) -> _Dataset | None:
    entry, key = read_entry("datasets", name), f"datasets.{name}"
    tokenize = parse(TokenizeConfig, entry["tokenize"], f"{key}.tokenize")
    vocab = parse(VocabConfig, entry["vocab"], f"{key}.vocab")
    if (task := source(entry["source"], f"{key}.source")) is None:
        return None
    task.check_dataset(tokenize, vocab, key)
    return _Dataset(task, tokenize.kind, vocab.vectors)


def _check_run(datasets: Callable[[object, str], _Dataset | None], name: str) -> str:
    entry, key = read_entry("runs", name), f"runs.{name}"
    if name in read_params()["datasets"]:
        raise UserError(f"{key}: a dataset has this name too, and the two would share results/{name}; rename one")
    model, train, own = as_map(entry["model"], f"{key}.model"), as_map(entry["train"], f"{key}.train"), own_kinds(CODE)
    if "kind" not in model:
        raise UserError(f"{key}.model: the key 'kind' is required")
    kind = choose(model["kind"], {**BUILT_IN, **own}, f"{key}.model.kind")
    if (dataset := datasets(entry["dataset"], f"{key}.dataset")) is None:
        return kind
    task, taken = dataset.task, takes(kind)
    if not task.takes(taken):
        choices = ", ".join(other for other in BUILT_IN if task.takes(BUILT_IN[other]))
        raise UserError(f"{key}.model.kind: {kind} does not take {task.data}; choose from {choices}")
    if dataset.tokens not in taken.reads:
        raise UserError(f"{key}.dataset: {kind} reads {' or '.join(taken.reads)}, but this holds {dataset.tokens}")
    groups: Any = task.Settings, EvaluateConfig
    parse(create_model("Evaluate", __base__=groups), entry["evaluate"], f"{key}.evaluate")
    if kind not in own and len(model) == 1 and train.keys() <= _PLAIN_KEYS:
        parse_training(task.Training, train, f"{key}.train")  # Nothing here is the kind's own, so torch can wait.
    else:
        _check_kind(kind, name, dataset)
    check_labels(entry, key)
    return kind


def _check_kind(kind: str, run: str, dataset: _Dataset) -> None:
    from textmill.serving.modules import model_class

    entry, key, found = read_entry("runs", run), f"runs.{run}", model_class(kind, CODE)
    parse(found.Config, entry["model"], f"{key}.model")
    config = parse_training(found.Training, entry["train"], f"{key}.train")
    if data := earlier_data(entry["dataset"], dataset.task.schema, dataset.tokens, dataset.vectors):
        rehearse(run, found, *data)
    if config.processes * config.hosts > 1 and not found.uses_autograd:
        raise UserError(f"{key}.train: {kind} trains in one process; remove processes and hosts")
