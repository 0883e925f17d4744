"""`textcnn` on words at its defaults, as the mean of three seeds, beside Kim's (2014) CNN with random embeddings.

Like Kim's, the vocabulary keeps case and every word. `ratio` is the worst of our accuracies with random embeddings
divided by Kim's, on TREC and MR. SST-2 does not count, since Kim also trained on its phrases.
"""

import math
from statistics import mean
from typing import Any

from benchmarks.classification_peers import accuracy
from benchmarks.classification_sets import data_parser, read_set, train
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.labelling import LabelPredictor, LabelSettings

_KIM = {"trec": 0.912, "mr": 0.761}


def main(argv: list[str]) -> dict[str, Any]:
    parser = data_parser(__doc__, ["trec", "mr", "sst2"])
    parser.add_argument("--vectors", help="also try these, named as for vocab.vectors")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args(argv)
    words = TokenizeConfig(kind="words", language="en")
    results: dict[str, Any] = {}
    for name in options.sets:
        splits, results[name] = read_set(options.data, name), {}
        for vectors in dict.fromkeys([None, options.vectors]):
            vocab, seeds = VocabConfig(min_freq=1, vectors=vectors), range(1, options.seeds + 1)
            models = (train(splits, words, vocab, {"kind": "textcnn"}, seed) for seed in seeds)
            scores = [accuracy(LabelPredictor(m.codec, [m], LabelSettings()).predict, splits["test"]) for m in models]
            error = math.sqrt(mean(scores) * (1 - mean(scores)) / len(splits["test"]["input"]))
            figures = {"mean": round(mean(scores), 4), "standard_error": round(error, 4)}
            results[name]["pretrained" if vectors else "random"] = figures | {"seeds": [round(s, 4) for s in scores]}
        print(name, results[name], flush=True)
    ratios = [round(results[name]["random"]["mean"] / _KIM[name], 3) for name in results if name in _KIM]
    return {"sets": results, "kim": _KIM, "ratio": min(ratios, default=None)}
