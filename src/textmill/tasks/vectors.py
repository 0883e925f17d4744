"""Pretrained word vectors, from a word2vec, GloVe or fastText text file or from a spaCy pipeline."""

import codecs
import gzip
import zlib
from collections.abc import Collection, Iterable
from importlib import metadata
from itertools import chain
from pathlib import Path

import numpy as np

from textmill.errors import UserError
from textmill.workspace.layout import VECTORS

Found = dict[str, np.ndarray]
_TEXT_FORMAT = "it must be text with a word and its numbers on each line, such as a .vec or .txt file, not a .bin"


def find_vectors(name: str, words: Collection[str]) -> Found:
    """The vector of each word that has one, under its own spelling or else in another case.

    `name` is a file or folder in `data/vectors`, or `PIPELINE==VERSION`. Either way DVC sees the vectors change.
    """
    if "==" in name:
        found = _from_pipeline(_installed(*name.split("==", 1)), words)
    else:
        path = _inside_folder(name)
        found = _from_pipeline(path, words) if path.is_dir() else _from_file(path, words)
    if not found:
        raise UserError(f"vocab.vectors: {name} has a vector for no word of the training split; is it in its language?")
    return found


def _inside_folder(name: str) -> Path:
    path = Path(name) if Path(name).is_relative_to(VECTORS) else VECTORS / name
    if ".." in path.parts or not path.is_relative_to(VECTORS):
        raise UserError(f"vocab.vectors: move {name} into {VECTORS}, where DVC sees it change")
    if not path.exists():
        raise UserError(
            f"vocab.vectors: there is no {path}; put the file or the pipeline's folder there, "
            "or name an installed spaCy pipeline with its version, as in en_core_web_md==3.8.0"
        )
    return path


def _installed(package: str, version: str) -> Path:
    try:
        found = metadata.distribution(package)
    except metadata.PackageNotFoundError, ValueError:
        raise UserError(
            f"vocab.vectors: {package} is not installed; run `python -m spacy download {package}`"
        ) from None
    if found.version != version:
        raise UserError(f"vocab.vectors: {package} {found.version} is installed, not {version}; change either")
    return Path(str(found.locate_file(package.replace("-", "_"))))


def _from_pipeline(folder: Path, words: Collection[str]) -> Found:
    from spacy.vocab import Vocab

    tables = [*folder.glob("vocab/vectors"), *sorted(folder.glob("*/vocab/vectors"))]  # A package nests its pipeline.
    if len(tables) != 1:
        raise UserError(f"vocab.vectors: {folder} must hold one spaCy pipeline with vectors, such as en_core_web_md")
    vocab = Vocab().from_disk(tables[0].parent, exclude=["strings", "lookups"])
    if not vocab.vectors.size:
        raise UserError(f"vocab.vectors: the pipeline in {folder} has no vectors; take one whose name ends in md or lg")
    found = {}
    for word in words:
        for spelling in word, word.lower(), word.capitalize(), word.upper():
            if vocab.has_vector(spelling):
                found[word] = np.asarray(vocab.get_vector(spelling), np.float32)
                break
    return found


def _from_file(path: Path, words: Collection[str]) -> Found:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            exact, folded = _read_lines(path, file, words)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is damaged ({error}); download it again") from None
    return {word: exact.get(word, folded[word.lower()]) for word in words if word.lower() in folded}


def _read_lines(path: Path, file: Iterable[bytes], words: Collection[str]) -> tuple[Found, Found]:
    """The first vector for each of `words`, and for each in any case. Only those lines' numbers are parsed."""
    lines = iter(file)
    first = next(lines, b"").removeprefix(codecs.BOM_UTF8)
    fields = first.split()
    header = len(fields) == 2 and all(field.isdigit() for field in fields)  # word2vec and fastText: rows and width.
    width = int(fields[1]) if header else len(fields) - 1
    if width < 1:
        raise UserError(f"{path}: line 1 holds no vector; {_TEXT_FORMAT}")
    wanted = {word.lower() for word in words}
    exact: Found = {}
    folded: Found = {}
    number = 0
    for number, line in enumerate(lines if header else chain([first], lines), 1 + header):
        # word2vec cuts long words inside a character. Such a word matches none of ours.
        word = b"".join(line.split(maxsplit=1)[:1]).decode(errors="replace")
        if word.lower() not in wanted and number > 2:
            continue
        fields = line.split()
        try:
            vector = np.array(fields[-width:], np.float32)
        except ValueError:
            vector = np.full(1, np.nan)
        if fields and (len(fields) <= width or not np.isfinite(vector).all()):
            raise UserError(f"{path}: line {number} does not end in {width} numbers; {_TEXT_FORMAT}")
        if len(fields) == width + 1:  # GloVe has a few "words" with spaces in them.
            folded.setdefault(word.lower(), vector)
            if word in words:
                exact.setdefault(word, vector)
    if header and number - 1 < int(first.split()[0]):
        raise UserError(
            f"{path} announces {int(first.split()[0]):,} vectors, but ends at line {number:,}; is it whole?"
        )
    return exact, folded
