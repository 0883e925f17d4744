"""`textmill add`."""

from typing import Annotated

import typer

from textmill.cli.repeats import listed_columns

_COLUMNS, _READING = "Columns, by name or by number from 1", "Reading"


def _option(help: str, metavar: str, *names: str, panel: str | None = None) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel)
    return option


def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The source's name. The run is called NAME-KIND.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE",
            help="A table, an archive, a folder, a file of translations, two line-aligned or locale files, or "
            "hf://OWNER/SET. Leave it out to add a model to NAME.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None, _option("By default ngram and encoder, transformer and seq2seq, or mlp.", "KIND")
    ] = None,
    pretrained: Annotated[
        str | None, _option("What encoder or seq2seq starts from: a name on the Hugging Face hub, or a folder.", "NAME")
    ] = None,
    valid: Annotated[
        list[str] | None, _option("Validation rows. By default they are carved from FILE.", "FILE")
    ] = None,
    test: Annotated[
        list[str] | None, _option("Test rows. Give the option twice for two aligned files.", "FILE")
    ] = None,
    text: Annotated[list[str] | None, _option("The text to classify, or several.", "COL|A,B", panel=_COLUMNS)] = None,
    label: Annotated[str | None, _option("The class.", "COL", panel=_COLUMNS)] = None,
    labels: Annotated[
        list[str] | None,
        _option("Several labels for a row: a column that lists them, or a 0/1 column each.", "COL|A,B", panel=_COLUMNS),
    ] = None,
    separator: Annotated[
        str | None, _option("Between the labels in a cell, if not a comma.", "CHAR", panel=_READING)
    ] = None,
    origin: Annotated[str | None, _option("The text to translate.", "COL", "--from", panel=_COLUMNS)] = None,
    to: Annotated[str | None, _option("Its translation.", "COL", panel=_COLUMNS)] = None,
    features: Annotated[
        list[str] | None, _option("Numbers and categories, alone or beside --text.", "A,B", panel=_COLUMNS)
    ] = None,
    categories: Annotated[
        list[str] | None, _option("Features that are categories, though written as numbers.", "A,B", panel=_COLUMNS)
    ] = None,
    row_id: Annotated[str | None, _option("Names each row in the results.", "COL", "--id", panel=_COLUMNS)] = None,
    group: Annotated[str | None, _option("Rows that share it stay in one split.", "COL", panel=_COLUMNS)] = None,
    time: Annotated[str | None, _option("Each row's date. The newest are held out.", "COL", panel=_COLUMNS)] = None,
    date_order: Annotated[
        str | None, _option("How to read 03/04/2026, if no date shows it.", "dmy|mdy|ymd", panel=_READING)
    ] = None,
    as_classes: Annotated[
        bool | None,
        typer.Option(
            "--as-classes",
            help="Every different label is a class, even if it looks like a measurement or a set.",
            rich_help_panel=_COLUMNS,
        ),
    ] = None,
    encoding: Annotated[str | None, _option("If not UTF-8: cp1252, cp949, utf-16...", "ENC", panel=_READING)] = None,
    quoting: Annotated[
        str | None, _option("off reads quotes as ordinary characters.", "on|off", panel=_READING)
    ] = None,
    quote: Annotated[str | None, _option("If cells are not in double quotes.", "CHAR", panel=_READING)] = None,
    header: Annotated[
        bool | None,
        typer.Option(help="With column numbers: whether the first row is a header.", rich_help_panel=_READING),
    ] = None,
    sheet: Annotated[str | None, _option("The workbook's sheet, if several fit.", "TITLE", panel=_READING)] = None,
    member: Annotated[str | None, _option("The archive's file, if several fit.", "NAME", panel=_READING)] = None,
    decimal: Annotated[str | None, _option("The decimal mark of the features.", ".|,", panel=_READING)] = None,
    train: Annotated[str | None, _option("The hub set's split to train on.", "SPLIT", panel=_READING)] = None,
    config: Annotated[str | None, _option("The hub set's configuration.", "NAME", panel=_READING)] = None,
    revision: Annotated[str | None, _option("The hub set's commit or tag.", "REV", panel=_READING)] = None,
) -> None:
    """Check your data, copy it into the project, and add runs that train on it."""

    from textmill.project.adding import add_runs
    from textmill.workspace.startup import current_project

    settings = {
        "text": text,
        "features": listed_columns(features),
        "categories": listed_columns(categories),
        "label": label,
        "labels": labels,
        "separator": separator,
        "id": row_id,
        "group": group,
        "time": time,
        "date_order": date_order,
        "as_classes": as_classes,
        "from": origin,
        "to": to,
        "encoding": encoding,
        "quoting": quoting,
        "quote": quote,
        "header": header,
        "sheet": sheet,
        "member": member,
        "decimal": decimal,
        "train": train,
        "config": config,
        "revision": revision,
    }
    splits = {split: given for split, given in {"train": files, "valid": valid, "test": test}.items() if given}
    settings = {key: value for key, value in settings.items() if value is not None}
    runs = add_runs(current_project().resolve(), name, splits, settings, model or (), pretrained)
    added, targets = " and ".join(runs), " ".join(f"evaluate@{run}" for run in runs)
    print(f"\nAdded the run{'s' * (len(runs) > 1)} {added} to params.yaml. Next:\n\n  dvc repro {targets}")
