"""What the name of a file or a folder says about it."""

import re

from textmill.errors import UserError
from textmill.sources.reading import File, plain_name

_FORMATS = {
    "xlsx": ".xlsx .xlsm",
    "workbook": ".xls .xlsb .ods",
    "parquet": ".parquet .pq",
    "jsonl": ".jsonl .ndjson",
    "json": ".json .arb",
    "po": ".po .pot",
    "xliff": ".xlf .xliff .sdlxliff .mqxliff .mxliff",
    "tmx": ".tmx",
    "archive": ".zip .tar .tgz",
    "unread": ".numbers .zst .7z .rar .pdf .doc .docx .odt .rtf .pptx .msg .mo .pkl .npy .npz .bin .exe .db .sqlite "
    ".jpg .jpeg .png .gif .bmp .tif .tiff .webp .heic .mp3 .mp4 .wav .pyc",
}
_BY_ENDING = {ending: kind for kind, endings in _FORMATS.items() for ending in endings.split()}
SPLIT_WORDS = {
    "train": ("train", "training", "trainset", "traindata"),
    "valid": ("validation", "valid", "val", "dev", "development", "devset"),
    "test": ("test", "testing", "testset", "testdata"),
}
_NOTE = re.compile(r"readme|^_?(?:licen[cs]e|copying|copyright|about|changelog|citation)(?:\.\w+)?$", re.IGNORECASE)


def named_format(path: File) -> str:
    """A key of `_FORMATS`, or else `delimited`."""
    return _BY_ENDING.get(plain_name(path).suffix.lower(), "delimited")


def check_read(path: File) -> None:
    if named_format(path) == "unread":
        raise UserError(
            f"{path}: {plain_name(path).suffix} files are not read; unpack it, or save it as CSV, xlsx, JSON or Parquet"
        )


def is_text(path: File) -> bool:
    """Plain text, and not a table."""
    return named_format(path) == "delimited" and not {".csv", ".tsv"} & set(map(str.lower, plain_name(path).suffixes))


def is_note(path: File) -> bool:
    """Such as a README, which comes with data but holds none."""
    return bool(_NOTE.search(path.name))


def named_split(name: str) -> str | None:
    """The one split that a name such as `20news-bydate-train` or `devSet.tsv` speaks of."""
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    found = [split for split, names in SPLIT_WORDS.items() if words.intersection(names)]
    return found[0] if len(found) == 1 else None
