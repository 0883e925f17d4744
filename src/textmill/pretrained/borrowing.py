"""From a pretrained model's tokenizer to the sides of a codec."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from textmill.errors import UserError
from textmill.files import read_json
from textmill.pretrained.families import check_family, longest_input
from textmill.pretrained.finding import Pretrained
from textmill.runtime.codecs.borrowed import Borrowed, Loan
from textmill.runtime.codecs.vocabulary import EOS, SOS, SPECIALS, UNK

_UNKNOWN = ("<unk>", "[UNK]")
_NOT_TEXT = re.compile(r"<(unk|pad|/?s|extra_id_\d+|0x[0-9A-F]{2})>")


class _Tokenizer(NamedTuple):
    files: list[tuple[str, bytes]]
    """For the inputs, and last for the targets."""
    rows: dict[str, int]
    specials: set[str]
    frame: tuple[list[int], list[int]] = ([], [])
    """The rows that it puts before and after a text."""


def borrow_for_labels(model: Pretrained) -> Borrowed:
    config = model.config()
    check_family(model.name, config, translates=False)
    tokenizer = _read_tokenizer(model)
    before, after = tokenizer.frame
    loan = _loan(config, tokenizer, config.get("pad_token_id") or 0, (before or [0])[0], (after or [0])[0])
    framed = loan.model_copy(update={"before": [SOS] * bool(before), "after": [EOS] * bool(after)})
    return Borrowed(framed, *tokenizer.files[0])


def borrow_for_pairs(
    model: Pretrained, prefix: str, in_sources: Iterable[str], in_targets: Iterable[str]
) -> tuple[Borrowed, Borrowed]:
    """Characters of the sources that it does not know become tokens, as do those of the targets that it would alter."""
    config = model.config()
    check_family(model.name, config, translates=True)
    tokenizer, padding = _read_tokenizer(model), config.get("pad_token_id") or 0
    loan = _loan(config, tokenizer, padding, config.get("decoder_start_token_id", padding), config["eos_token_id"])
    source, target = Borrowed(loan, *tokenizer.files[0]), Borrowed(loan, *tokenizer.files[-1])
    unread = "".join(char for char in sorted(in_sources) if UNK in source.encode([char]).values)
    altered = "".join(char for char in sorted(in_targets) if not _survives(target, char))
    added = sorted(set(unread + altered) - source.ids.keys())
    before = [source.ids[prefix]] if prefix in source.ids else source.encode([prefix]).values.tolist()
    changes = {"tokens": loan.tokens + added, "rows": loan.rows + [-1] * len(added), "before": before}
    loan = loan.model_copy(update=changes)
    return Borrowed(loan, *tokenizer.files[0], unread), Borrowed(loan, *tokenizer.files[-1], altered)


def _survives(side: Borrowed, char: str) -> bool:
    return all(side.decode(side.encode([text]).values.tolist()) == text.strip() for text in (char, char * 2))


def _loan(config: dict[str, Any], tokenizer: _Tokenizer, padding: int, start: int, end: int) -> Loan:
    """The model's own specials and sentinels get no id, so no text can produce them and no translation hold them."""
    rows = tokenizer.rows
    unknown = next((token for token in _UNKNOWN if token in rows), _UNKNOWN[0])
    tokens = [token for token in sorted(rows, key=rows.__getitem__) if token not in tokenizer.specials]
    return Loan(
        network=config,
        longest=longest_input(config),
        unknown=unknown,
        before=[],
        after=[],
        tokens=[*SPECIALS, *tokens],
        rows=[rows.get(unknown, padding), padding, start, end, *map(rows.__getitem__, tokens)],
    )


def _read_tokenizer(model: Pretrained) -> _Tokenizer:
    folder = model.download()
    try:
        return _marians(folder) if (folder / "source.spm").is_file() else _usual(folder)
    except Exception as error:  # The tokenizers library raises nothing narrower.
        raise UserError(f"the tokenizer of {model.name} cannot be read ({error})") from None


def _marians(folder: Path) -> _Tokenizer:
    rows = read_json(folder / "vocab.json")
    files = [(name, (folder / name).read_bytes()) for name in ("source.spm", "target.spm")]
    return _Tokenizer(files, rows, set(filter(_NOT_TEXT.fullmatch, rows)))


def _usual(folder: Path) -> _Tokenizer:
    from tokenizers import Tokenizer

    if (folder / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    else:
        from transformers import AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
    tokenizer.no_padding()
    rows, framed = tokenizer.get_vocab(), tokenizer.encode("a")
    specials = {token.content for token in tokenizer.get_added_tokens_decoder().values() if token.special}
    inside = [index for index, special in enumerate(framed.special_tokens_mask) if not special]
    frame = framed.ids[: inside[0]], framed.ids[inside[-1] + 1 :]
    files = [("tokenizer.json", tokenizer.to_str().encode())]
    return _Tokenizer(files, rows, specials | set(filter(_NOT_TEXT.fullmatch, rows)), frame)
