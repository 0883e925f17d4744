"""From saved bundles to a predictor. Only the runtime that a bundle needs is imported, or copied with it."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from textmill.config import choose, parse
from textmill.errors import UserError
from textmill.runtime.bundle import Bundle
from textmill.runtime.codecs.codec import LabelCodec, PairCodec, load_codec
from textmill.runtime.kinds import RUNTIMES
from textmill.runtime.label_sets import LabelSetPredictor, LabelSetSettings
from textmill.runtime.labelling import LabelEngine, Labeller, LabelPredictor, LabelSettings
from textmill.runtime.predictor import Predictor
from textmill.runtime.searching import TranslationSettings
from textmill.runtime.translating import TranslationPredictor


def load_predictor(
    bundles: Sequence[Bundle], settings: Mapping[str, object] | None = None, key: str = "evaluate", device: str = "auto"
) -> Predictor:
    """One model, or an ensemble of several. `settings` are a run's `evaluate` map, and `key` is its name in errors."""
    first, codec = bundles[0], load_codec(bundles[0].folder)
    on_cpu = choose(device, ("auto", "cpu", "cuda", "mps"), "device") in ("auto", "cpu")
    runtime = first.runtime if len(bundles) == 1 and (on_cpu or first.runtime == "ngram") else "torch"
    module = _import(runtime)
    if isinstance(codec, PairCodec):
        search = parse(TranslationSettings, settings, key)
        if runtime in ("transformer", "ctranslate2"):
            return TranslationPredictor(codec, module.Searcher(first.folder, codec), search)
        return TranslationPredictor(
            codec, module.TorchSearcher(module.load_models(bundles, device), search.shortlist), search
        )
    assert isinstance(codec, LabelCodec)
    if runtime == "ngram":
        engines = [module.NgramEngine(first.folder, codec, first.settings)]
    elif runtime.startswith("encoder"):
        engines = [module.Engine(first.folder, codec)]
    else:
        engines = module.load_models(bundles, device)
    return labeller(codec, engines, settings, key, [bundle.folder for bundle in bundles])


def labeller(
    codec: LabelCodec, engines: Sequence[LabelEngine], settings: object, key: str, bundles: Sequence[Path]
) -> Labeller:
    if codec.schema.task == "multilabel":
        return LabelSetPredictor(codec, engines, parse(LabelSetSettings, settings, key), key, bundles)
    return LabelPredictor(codec, engines, parse(LabelSettings, settings, key), key, bundles)


def _import(runtime: str) -> ModuleType:
    name = f"..{RUNTIMES[runtime]}"
    if find_spec(name, __package__) is None:
        raise UserError("device: this copy of the model holds only its runtime for the CPU")
    return import_module(name, __package__)
