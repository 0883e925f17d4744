"""Predicting for a stream of lines, in constant memory, and as soon as a line arrives."""

import codecs
import json
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from textmill.batch.asking import Asker, joined_words
from textmill.errors import UserError
from textmill.evaluation.spreadsheet import as_text
from textmill.runtime.cells import BadNumber
from textmill.runtime.label_sets import SetPrediction
from textmill.runtime.normalize import MOST_CHARACTERS
from textmill.runtime.predictor import Explanation, Prediction, Predictor
from textmill.sources.reading import open_bytes, wrong_encoding

_CHUNK_BYTES = 1 << 18
_BLOCK_LINES = 4096


def predict_lines(asker: Asker, file: Path | None, encoding: str, as_json: bool, out: BinaryIO) -> None:
    done = 0
    for lines in arriving_lines(file, encoding):
        try:
            shown, too_long = _answer(asker, lines, as_json)
        except BadNumber as error:
            raise UserError(f"line {done + error.row + 1}: {error.reason}") from None
        out.write("".join([f"{line}\n" for line in shown]).encode())
        out.flush()
        warn_too_long(asker.predictor, "line", [done + row + 1 for row in too_long])
        done += len(lines)


def _answer(asker: Asker, lines: list[str], as_json: bool) -> tuple[list[str], list[int]]:
    if asker.top == 1 and not as_json and not asker.explain:
        return asker.predictor.answer(lines)
    ranked = asker.ask(lines)
    if as_json:
        shown = [_as_json(line, one, asker.top) for line, one in zip(lines, ranked, strict=True)]
    else:
        shown = [_as_columns(one, asker.top) for one in ranked]
    return shown, [row for row, one in enumerate(ranked) if one.too_long]


def warn_too_long(predictor: Predictor, unit: str, numbers: list[int]) -> None:
    if numbers:
        print(f"warning: {predictor.too_long_message(len(numbers))}, first on {unit} {numbers[0]}", file=sys.stderr)


def arriving_lines(file: Path | None, encoding: str) -> Iterator[list[str]]:
    """Blocks of the whole lines that are there to be read now. Only a line feed ends a line."""
    name, decoder = file or Path("standard input"), codecs.getincrementaldecoder(encoding)()
    done, rest, ended = 0, "", False
    source: Any
    with open_bytes(file) if file else nullcontext(sys.stdin.buffer) as source:
        while not ended:
            chunk = source.read1(_CHUNK_BYTES)
            ended = not chunk
            try:
                text = rest + decoder.decode(chunk, ended)
            except UnicodeError as error:
                before = error.object[: error.start].count(b"\n") if isinstance(error, UnicodeDecodeError) else 0
                raise wrong_encoding(name, done + before + 1, encoding) from None
            *lines, rest = (text if done else text.removeprefix("\ufeff")).split("\n")
            if ended and rest:
                lines.append(rest)
            if max(len(rest), len(lines[0]) if lines else 0) > MOST_CHARACTERS:
                raise UserError(f"{name}: line {done + 1} is longer than the limit of {MOST_CHARACTERS:,} characters")
            for start in range(0, len(lines), _BLOCK_LINES):
                yield [line.removesuffix("\r") for line in lines[start : start + _BLOCK_LINES]]
            done += len(lines)


def _as_json(line: str, prediction: Prediction, top: int) -> str:
    record: dict[str, Any] = {"input": line, "prediction": prediction.text, "score": round(prediction.score, 6)}
    if isinstance(prediction, SetPrediction):
        record["labels"] = prediction.labels
    if top > 1:
        record["candidates"] = [{"text": one.text, "score": round(one.score, 6)} for one in prediction.candidates]
    if isinstance(prediction, Explanation):
        record["words"] = [vars(word) | {"weight": round(word.weight, 4)} for word in prediction.words]
    return json_line(record | ({"too_long": True} if prediction.too_long else {}))


def json_line(record: dict[str, Any]) -> str:
    """With the characters escaped that some readers take for the end of a line."""
    text = json.dumps(record, ensure_ascii=False)
    return text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _as_columns(prediction: Prediction, top: int) -> str:
    cells = [f"{one.text}\t{one.score:.4f}" if top > 1 else one.text for one in prediction.candidates if one.text]
    if isinstance(prediction, SetPrediction):  # Its candidates are single labels, so the set comes before them.
        cells = [prediction.text, *(cells if top > 1 else [])]
    if cells and isinstance(prediction, Explanation):
        cells.append(as_text(joined_words(prediction)))
    return "\t".join(cells)
