"""All that a kind of model needs of textmill. Each built-in kind is one file here, and imports nothing else of ours."""

from textmill.errors import UserError
from textmill.models.base.classifier import Classifier, Size, budget
from textmill.models.base.decoding import Decoding
from textmill.models.base.hardware import Hardware
from textmill.models.base.model import ModelConfig, Stepper, learning_rate
from textmill.models.base.network import empty_network, layers_of, loan_of, pretrained_network
from textmill.models.base.parts import Dropout, Recurrence, attend, padding_mask
from textmill.models.base.pretrained import PretrainedClassifier
from textmill.models.base.translator import Translator
from textmill.pretrained.budget import TUNED_LAYERS, encoder_plan, translator_plan
from textmill.runtime.batching import length_batches, shuffled_batches
from textmill.runtime.calibration import sigmoid, softmax
from textmill.runtime.codecs.codec import Codec
from textmill.runtime.codecs.ragged import Examples, Ragged
from textmill.runtime.codecs.vocabulary import EOS, PAD, SOS, UNK
from textmill.runtime.ngram.hashing import inverted
from textmill.runtime.ngram.scoring import Features, score_bags, sum_bags
from textmill.runtime.windows import cut_windows
from textmill.tasks.settings import ClassifierTraining, PretrainedTraining, TranslatorTraining

__all__ = [
    "EOS",
    "PAD",
    "SOS",
    "TUNED_LAYERS",
    "UNK",
    "Classifier",
    "ClassifierTraining",
    "Codec",
    "Decoding",
    "Dropout",
    "Examples",
    "Features",
    "Hardware",
    "ModelConfig",
    "PretrainedClassifier",
    "PretrainedTraining",
    "Ragged",
    "Recurrence",
    "Size",
    "Stepper",
    "Translator",
    "TranslatorTraining",
    "UserError",
    "attend",
    "budget",
    "cut_windows",
    "empty_network",
    "encoder_plan",
    "inverted",
    "layers_of",
    "learning_rate",
    "length_batches",
    "loan_of",
    "padding_mask",
    "pretrained_network",
    "score_bags",
    "shuffled_batches",
    "sigmoid",
    "softmax",
    "sum_bags",
    "translator_plan",
]  # fmt: skip
