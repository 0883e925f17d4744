"""Each task's scorer."""

from textmill.evaluation.label_sets import LabelSetScorer
from textmill.evaluation.labels import LabelScorer
from textmill.evaluation.scorer import Scorer
from textmill.evaluation.translations import TranslationScorer

SCORERS: dict[str, type[Scorer]] = {
    "classification": LabelScorer,
    "multilabel": LabelSetScorer,
    "translation": TranslationScorer,
}
