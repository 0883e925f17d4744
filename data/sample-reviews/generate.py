"""Write `reviews.csv`: short English reviews that are positive, negative or neutral, from a small grammar."""

import csv
import random
from pathlib import Path

ROWS = 3000
LABELS = ("negative", "neutral", "positive")
NEGATIVE, NEUTRAL, POSITIVE = range(3)


def options(text: str) -> list[str]:
    return [option.strip() for option in text.split(";")]


# A product's parts, then its own words of blame and of praise.
PRODUCTS = {
    "hotel": ("room; bed; breakfast; lobby; pool", "dirty; shabby; dreary", "spotless; lovely; charming"),
    "restaurant": ("soup; pasta; dessert; fish; bread", "bland; greasy; stale", "tasty; fresh; delicious"),
    "phone": ("battery; screen; camera; speaker", "flaky; fragile; weak", "reliable; impressive; solid"),
    "film": ("plot; acting; ending; music; script", "dull; clumsy; tedious", "gripping; moving; clever"),
    "backpack": ("zip; fabric; strap; lining", "flimsy; scratchy; shoddy", "sturdy; durable; well made"),
    "course": ("teaching; workbook; homework", "confusing; muddled; pointless", "clear; helpful; inspiring"),
}
QUALITIES = [
    options("bad; awful; poor; terrible; disappointing; dreadful"),
    options("average; okay; ordinary; so-so; passable; middling; acceptable"),
    options("good; great; excellent; superb; wonderful; fantastic"),
]
VERDICTS = [
    options("""I would not recommend this {}; I regret choosing this {}; this {} is a waste of money;
        I can't say I liked the {}; I expected a much better {}; avoid this {}; I wanted to love this {} and failed"""),
    options("""this {} is nothing special; I have no strong feelings about the {}; the {} is neither good nor bad;
        it is a {} like any other; I neither love nor hate this {}; the {} does the job and no more"""),
    options("""I would recommend this {}; I don't regret choosing this {}; this {} is worth the money;
        I can't fault the {}; I could not ask for a better {}; I love this {};
        I expected to hate this {} and was wrong"""),
]
ASIDES = options("""my sister chose it; we paid full price; I found it online; it was a birthday present;
    a good friend told me about it; I had a bad week; this is my first review; I waited a month to write this""")


def opinion(rng: random.Random, product: str, label: int) -> str:
    """One clause about a part. A quarter of those that take a side negate the other side's word."""
    parts, blame, praise = map(options, PRODUCTS[product])
    words = [QUALITIES[NEGATIVE] + blame, QUALITIES[NEUTRAL], QUALITIES[POSITIVE] + praise]
    if label != NEUTRAL and rng.random() < 0.25:
        verb, word = rng.choice(options("is not; wasn't; is far from; was not at all")), rng.choice(words[2 - label])
    else:
        verbs = "is; was; seemed; is just" if label == NEUTRAL else "is; was; seemed; is really; was truly"
        verb, word = rng.choice(options(verbs)), rng.choice(words[label])
    return f"the {rng.choice(parts)} {verb} {word}"


def review(rng: random.Random, label: int) -> str:
    """In a contrast, the clause after "but" or outside "although" decides."""
    product = rng.choice(list(PRODUCTS))
    main, second = opinion(rng, product, label), opinion(rng, product, label)
    verdict = rng.choice(VERDICTS[label]).format(product)
    against = opinion(rng, product, rng.choice([other for other in range(3) if other != label]))
    while main.split()[1] in (against.split()[1], second.split()[1]):  # Each clause has a part of its own.
        main = opinion(rng, product, label)
    sentences = rng.choice(
        [
            [main],
            [f"{main} and {second}"],
            [main, verdict],
            [verdict, main],
            [f"{against}, but {main}"],
            [f"although {against}, {main}"],
            [f"{against}, but {verdict}"],
            [f"some people say {against}", verdict],
        ]
    )
    if rng.random() < 0.25:
        sentences.insert(rng.choice([0, len(sentences)]), rng.choice(ASIDES))
    text = " ".join(sentence[0].upper() + sentence[1:] + rng.choice("....!") for sentence in sentences)
    if rng.random() < 0.1:  # A slip of the keys.
        at = rng.randrange(1, len(text) - 2)
        text = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    return text.lower() if rng.random() < 0.1 else text


if __name__ == "__main__":
    rng = random.Random(1)
    rows: dict[str, tuple[str, str]] = {}
    while len(rows) < ROWS:
        label = rng.choices(range(3), [3, 2, 4])[0]
        text = review(rng, label)
        rows.setdefault(" ".join(text.lower().split()), (text, LABELS[label]))
    with Path(__file__).with_name("reviews.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("text", "label"), *rows.values()])
