"""Each task's scorer."""

from textmill.evaluation.labels import LabelScorer
from textmill.evaluation.scorer import Scorer
from textmill.evaluation.translations import TranslationScorer

SCORERS: dict[str, type[Scorer]] = {"classification": LabelScorer, "translation": TranslationScorer}
