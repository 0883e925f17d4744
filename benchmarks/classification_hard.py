"""`ngram` at its defaults beside its linear peers, on very short texts, ordered classes and rare positives.

A score is accuracy or, for rare positives, average precision. Each peer gets whichever of its settings scores best
on the test rows themselves. `lead` is the mean, over the sets of a kind, of our lead over each set's best peer.
"""

import hashlib
import json
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.classification_hard_sets import HARD, hard_set
from benchmarks.classification_peers import accuracy
from benchmarks.classification_sets import Splits, all_rows, data_parser, train
from benchmarks.peers import FASTTEXT, PEERS, peer_python
from benchmarks.workspace import run
from textmill.config import choose
from textmill.errors import UserError
from textmill.evaluation.ranking import curve
from textmill.files import read_json, write_json
from textmill.runtime.codecs.codec import VocabConfig
from textmill.runtime.codecs.tokenizer import TokenizeConfig
from textmill.runtime.labelling import LabelPredictor, LabelSettings

_HERE = Path(__file__).parent


def main(argv: list[str]) -> dict[str, Any]:
    kind_of = {name: kind for kind, sets in HARD.items() for name in sets}
    parser = data_parser(__doc__, list(kind_of))
    parser.add_argument("--samples", type=int, default=1, help="make each set with so many seeds, and give the means")
    parser.add_argument("--development", action="store_true", help="score rows held out of train, to choose defaults")
    options = parser.parse_args(argv)
    if options.data is None:
        raise UserError("set TEXTMILL_MIRROR or --data to the folder of the public sets; see docs/classifiers.md")
    results: dict[str, dict[str, float]] = {}
    leads: dict[str, list[float]] = {}
    for name in options.sets:
        kind = kind_of[choose(name, kind_of, "--sets")]
        samples = (hard_set(options.data, kind, name, seed, options.development) for seed in range(options.samples))
        tries = [{"ngram": _ours(splits, kind == "rare")} | _peers(splits, kind == "rare") for splits in samples]
        results[name] = row = {who: round(100 * mean(one[who] for one in tries), 1) for who in tries[0]}
        leads.setdefault(kind, []).append(row["ngram"] - max(row[who] for who in row if who != "ngram"))
        print(f"{kind:8}{name:20}", "; ".join(f"{who} {score}" for who, score in row.items()), flush=True)
    return {"sets": results, "lead": {kind: round(mean(values), 2) for kind, values in leads.items()}}


def _ours(splits: Splits, ranking: bool) -> float:
    model = train(splits, TokenizeConfig(kind="characters"), VocabConfig(lowercase=True), {"kind": "ngram"})
    predictor, test = LabelPredictor(model.codec, [model], LabelSettings()), splits["test"]
    if not ranking:
        return accuracy(predictor.predict, test)
    ranked = curve(predictor.probabilities(test["input"])[:, predictor.positive], np.array(test["target"]) == "yes")
    assert ranked is not None
    return ranked.average_precision


def _peers(splits: Splits, ranking: bool) -> dict[str, float]:
    """Their scores are kept, until their rows or their code change."""
    job = json.dumps({"train": all_rows(splits), "test": splits["test"], "ranking": ranking})
    code = b"".join(path.read_bytes() for path in sorted(_HERE.glob("classification*_peers.py")))
    kept = PEERS / "classification-hard" / f"{hashlib.sha256(job.encode() + code).hexdigest()[:16]}.json"
    if not kept.exists():
        with TemporaryDirectory() as scratch:
            (file := Path(scratch, "job.json")).write_text(job)
            command = [str(peer_python(*FASTTEXT)), "-m", "benchmarks.classification_hard_peers", str(file)]
            write_json(kept, json.loads(run(command, cwd=_HERE.parent).splitlines()[-1]))
    return dict(read_json(kept))
