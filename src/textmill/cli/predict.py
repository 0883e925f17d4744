"""`textmill predict`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from textmill.cli.export import TrustCode
from textmill.cli.repeats import listed_columns


def predict(
    run: Annotated[
        str, Argument(help="A run's name or a model's folder. Several, joined by commas, form an ensemble.")
    ],
    file: Annotated[
        Path | None, Argument(help="Lines of text, a table, or a po, XLIFF or locale file. By default standard input.")
    ] = None,
    existing: Annotated[Path | None, Argument(help="After a locale file: the one that is to be filled in.")] = None,
    as_json: Annotated[bool, Option("--json", help="A JSON object a line, with scores.")] = False,
    top: Annotated[int, Option(help="Give this many labels or translations, with scores.")] = 1,
    explain: Annotated[bool, Option("--explain", help="Give the words that drove each label.")] = False,
    output: Annotated[Path | None, Option("--output", "-o", help="Write to this new file.")] = None,
    text: Annotated[list[str] | None, Option(help="The table's columns of text, if not named as in training.")] = None,
    features: Annotated[list[str] | None, Option(help="The table's features, as A,B,C.")] = None,
    lines: Annotated[bool, Option("--lines", help="Read lines, though the file is named like a table.")] = False,
    encoding: Annotated[str | None, Option(help="Of the input. By default UTF-8.")] = None,
    quoting: Annotated[str | None, Option(help="auto, on or off. By default as in training.")] = None,
    quote: Annotated[
        str | None, Option(help="The character around a table's cells. By default as in training.")
    ] = None,
    decimal: Annotated[
        str | None, Option(help="The decimal mark of a table's numbers. By default as in training.")
    ] = None,
    sheet: Annotated[str | None, Option(help="The workbook's sheet.")] = None,
    member: Annotated[str | None, Option(help="The archive's file.")] = None,
    beam_size: Annotated[int | None, Option(help="For a translator.")] = None,
    length_penalty: Annotated[float | None, Option(help="For a translator.")] = None,
    threshold: Annotated[
        float | None, Option(help="For a classifier of two classes, or for every label of a set.")
    ] = None,
    precision: Annotated[
        float | None, Option(help="Label only where this share of the labels is right, such as 0.95. 0 labels all.")
    ] = None,
    device: Annotated[str, Option(help="auto, cpu, cuda or mps.")] = "auto",
    trust_code: TrustCode = False,
) -> None:
    """Label or translate: a line out for each line in, or a table with its predictions added."""
    from textmill.api import open_predictor
    from textmill.batch.asking import Asker
    from textmill.batch.destination import open_destination
    from textmill.batch.filling.fill import fill_in, is_to_fill
    from textmill.batch.lines import predict_lines
    from textmill.config import choose, parse
    from textmill.errors import UserError
    from textmill.runtime.memory import keep_freed_memory
    from textmill.sources.formats.names import named_format
    from textmill.sources.table import TableOptions, holds_table

    reading = {"encoding": encoding, "quoting": quoting, "quote": quote, "sheet": sheet, "member": member}
    reading["decimal"] = choose(decimal, ".,", "--decimal") if decimal else None
    options = parse(TableOptions, {name: value for name, value in reading.items() if value is not None}, "option")
    encoding = options.encoding
    file = None if str(file) == "-" else file
    is_table = not lines and (bool(text or features) or (file is not None and holds_table(file, encoding)))
    if file is not None and not (is_table and file.is_dir()):
        file.open("rb").close()
    if existing and (not is_table or text or features):
        raise UserError("give one file, or two locale files: the one to translate from, and the one to fill in")
    if file is None and is_table:
        raise UserError("a table is read from a file, not from standard input")
    if output and named_format(output) in ("xlsx", "parquet") and (as_json or not is_table):
        raise UserError(f"{output}: only a table can be written in this format, and not with --json; name a text file")
    given = {"beam_size": beam_size, "length_penalty": length_penalty, "threshold": threshold, "precision": precision}
    settings = {name: value for name, value in given.items() if value is not None}
    with (
        open_destination(output) as out,
        closing(Asker(open_predictor(list(run.split(",")), None, device, settings, trust_code), top, explain)) as asker,
    ):
        keep_freed_memory()
        if file and is_table and not (text or features) and is_to_fill(asker, file, existing, encoding):
            fill_in(asker, file, existing, encoding, as_json, out, output)
        elif file and is_table:
            from textmill.batch.tables import input_columns, predict_table

            kind = Path("out.jsonl") if as_json else output
            columns = input_columns(asker.predictor.codec.schema, text, listed_columns(features))
            predict_table(asker, file, columns, options, out, kind)
        else:
            predict_lines(asker, file, encoding, as_json or (output is not None and output.suffix == ".jsonl"), out)
