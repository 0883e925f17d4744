"""Learning from the training pairs how a translator's input should be cut, cased and masked."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from textmill.runtime.habits import Habits
from textmill.runtime.recasing import WORD
from textmill.runtime.spans import blanked, find_spans
from textmill.runtime.splitting import split_sentences

Pairs = Sequence[tuple[str, str]]
_LONE_WORD = re.compile(r"\b[a-zà-ÿ]+ ([^\W\d_]{3,})\b(?! [A-Z])")  # Not one part of a longer name.
_ENOUGH = 5  # Rows that must show something before the model is trusted to have learned it.
_MANY = 20
_MOST_WORDS, _MOST_COPIED, _OPENERS = 30_000, 200, 40


def learn_habits(pairs: Pairs, characters: Mapping[str, int]) -> Habits:
    """`pairs` may be a sample, but `characters` counts those of every source."""
    sources = [source for source, _ in pairs]
    cutting = Habits(abbreviations=_abbreviations(sources))
    sentences = [split_sentences(source, cutting) for source in sources]
    words = [found for parts in sentences for part in parts if (found := WORD.findall(blanked(part, find_spans(part))))]
    inside = Counter(word for found in words for word in found[1:])
    firsts = Counter(found[0].lower() for found in words)
    capitals = [source[0].isupper() for source in sources if source[:1].isalpha()]
    copied, rewritten = _copied(
        pairs, {word for word in inside if word[0].isupper() and inside[word.lower()] < inside[word]}
    )
    return Habits(
        alphabet="".join(sorted(char for char, count in characters.items() if char.isalnum() or count >= _ENOUGH)),
        words=_commonest(inside, 2 if len(inside) > _MOST_WORDS else 1, _MOST_WORDS),
        capital_share=round(sum(capitals) / max(len(capitals), 1), 4),
        sentences=int(np.quantile(list(map(len, sentences)) or [1], 0.85, method="lower")),
        openers=_commonest(firsts, 2, _OPENERS),
        abbreviations=cutting.abbreviations,
        copied=copied,
        numerals=_numerals(pairs),
        rewritten=rewritten,
    )


def _commonest(counts: Counter[str], fewest: int, most: int) -> tuple[str, ...]:
    return tuple(word for word, count in counts.most_common(most) if count >= fewest)


def _abbreviations(sources: Iterable[str]) -> tuple[str, ...]:
    """Short words that always have a full stop, never end a text, and have been followed by something lower-case."""
    inside: Counter[str] = Counter()
    others: set[str] = set()
    for source in sources:
        inside.update(map(str.lower, re.findall(r"\b([^\W\d]{2,6})\. (?=[a-z\d])", source)))
        others.update(re.findall(r"\b\w+\b(?!\. )", source.lower()))
    return tuple(sorted(inside.keys() - others))


def _copied(pairs: Pairs, names: set[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The spans and names that the targets repeat, and the kinds that most sources hold but few targets repeat."""
    seen: Counter[tuple[str, str]] = Counter()
    kept: Counter[tuple[str, str]] = Counter()
    kinds: dict[str, list[bool]] = {}
    for source, target in pairs:
        spans = find_spans(source)
        there = {span.text for span in find_spans(target)}.union(WORD.findall(target))
        found = dict.fromkeys((span.text, span.kind) for span in spans)
        for kind in sorted({span.kind for span in spans}):
            kinds.setdefault(kind, []).append(any(span.text in there for span in spans if span.kind == kind))
        found |= {(word, "word"): None for word in _LONE_WORD.findall(blanked(source, spans)) if word in names}
        seen.update(list(found))
        kept.update(one for one in found if one[0] in there)
    likely = [one for one, count in kept.most_common() if count >= 0.75 * seen[one]]
    sure = [one for one in likely if kept[one] >= _ENOUGH][:_MOST_COPIED]
    for kind, rows in kinds.items():  # Each `{name}` may be rare, where the model has met many of its kind.
        if kind != "number" and sum(rows) >= _MANY:
            sure += [one for one in likely if one[1] == kind][:_ENOUGH]
    rewritten = [kind for kind, rows in kinds.items() if len(rows) > len(pairs) / 2 and np.mean(rows) < 0.5]
    return dict(sure), tuple(sorted(rewritten))


def _numerals(pairs: Pairs) -> dict[str, tuple[str, str]]:
    """A number's word is the one that its targets hold far more often than other targets do."""
    sources, targets = ([set(re.findall(r"\w+", text.lower())) for text in side] for side in zip(*pairs, strict=True))
    in_sources, in_targets = (Counter(word for row in side for word in row) for side in (sources, targets))
    numerals = {}
    for number in map(str, range(21)):
        rows = [
            theirs for ours, theirs in zip(sources, targets, strict=True) if number in ours and number not in theirs
        ]
        if word := _partner(rows, in_targets, len(pairs)):
            rows = [ours for ours, theirs in zip(sources, targets, strict=True) if word in theirs]
            numerals[number] = (_partner(rows, in_sources, len(pairs)) or number, word)
    return numerals


def _partner(rows: list[set[str]], everywhere: Counter[str], total: int) -> str | None:
    shares = {word: count / len(rows) for word, count in Counter(word for row in rows for word in row).items()}
    lead, word = max(((share - everywhere[word] / total, word) for word, share in shares.items()), default=(0, ""))
    return word if len(rows) >= _ENOUGH and lead > 0.6 else None
