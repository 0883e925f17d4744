"""Which pretrained model suits a user's text, if they name none."""

import re
from collections.abc import Sequence

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ENGLISH_WORD = re.compile(
    r"\b(the|and|of|to|is|are|it|you|your|my|with|for|this|that|what|when|where|which|who|why|how|have|has|not|can"
    r"|from|but|they|he|she|his|be|been|were|would|does|did|at|by|just|please|i(?='| [a-z]+ ))\b",
    re.IGNORECASE,
)
_SENTENCE_WORDS = 8


def usual_encoder(texts: Sequence[str]) -> str:
    return ENGLISH if _is_english(texts) else MULTILINGUAL


def usual_translator(language: str, target_language: str) -> str:
    return f"Helsinki-NLP/opus-mt-{language}-{target_language}"


def _is_english(texts: Sequence[str]) -> bool:
    """Nearly every English sentence holds one of the commonest English words, and most hold two."""
    letters = [char for text in texts for char in text[:500] if char.isalpha()]
    if sum(not char.isascii() for char in letters) > 0.01 * len(letters):
        return False
    counts = [(len(text.split()), len(set(_ENGLISH_WORD.findall(text.lower())))) for text in (t[:500] for t in texts)]
    in_sentences = [found for words, found in counts if words >= _SENTENCE_WORDS]
    if len(in_sentences) >= 0.2 * len(texts):
        with_one, with_two = (sum(found >= least for found in in_sentences) / len(in_sentences) for least in (1, 2))
        return with_one >= 0.8 and with_two >= 0.45
    return sum(found >= 1 for _, found in counts) >= 0.4 * len(texts)
