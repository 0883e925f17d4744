"""`textmill predict` on a file of translations: the same file comes out, with those that it lacked."""

from pathlib import Path
from typing import BinaryIO

from textmill.batch.asking import Asker
from textmill.batch.filling.drafts import Drafter
from textmill.errors import UserError
from textmill.sources.formats.languages import file_language
from textmill.sources.formats.names import named_format
from textmill.sources.formats.opening import input_format


def is_to_fill(asker: Asker, file: Path, existing: Path | None, encoding: str) -> bool:
    """A JSON file is a locale file if the model is a translator, and the file is no table with its column."""
    if existing or named_format(file) in ("po", "xliff", "tmx"):
        return True
    schema = asker.predictor.codec.schema
    if schema.task != "translation" or not file.is_file() or input_format(file, encoding) != "json":
        return False
    from textmill.sources.formats.locales import is_locale

    return is_locale(file, encoding, schema.inputs[0])


def fill_in(
    asker: Asker,
    file: Path,
    existing: Path | None,
    encoding: str,
    as_json: bool,
    out: BinaryIO,
    named: Path | None = None,
) -> None:
    """`named` is the output's name."""
    kind = named_format(file)
    if existing and not kind == named_format(existing) == "json":
        raise UserError("two files must be locale files: the one to translate from, and then the one to fill in")
    if kind == "tmx":
        raise UserError(
            f"{file} is a translation memory, which is for training; only po, XLIFF and locale files are filled in"
        )
    if asker.predictor.codec.schema.task != "translation":
        raise UserError(f"{file} is a file of translations, and only a translator can fill it in")
    if asker.top > 1 or as_json:
        raise UserError(
            f"{file} is written back in its own format, with one translation each; leave out --top and --json"
        )
    drafter = Drafter(asker.predictor)
    if named:
        drafter.check_languages(named, (None, file_language(named)))
    if kind == "po":
        from textmill.batch.filling.po import fill_po

        out.write(fill_po(drafter, file, encoding))
        drafter.report(", marked as fuzzy")
    elif kind == "xliff":
        from textmill.batch.filling.xliff import fill_xliff

        out.write(fill_xliff(drafter, file))
        drafter.report(", marked for review")
    else:
        from textmill.batch.filling.locales import fill_locale

        out.write(fill_locale(drafter, file, existing, encoding))
        drafter.report(". A locale file cannot mark them for review, so compare it with the one that you had")
