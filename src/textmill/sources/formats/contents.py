"""Finding the user's rows among the files of an archive or a folder, with any splits that it brings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from textmill.errors import UserError
from textmill.languages import language
from textmill.runtime.normalize import fold
from textmill.sources.formats.archives import Members
from textmill.sources.formats.class_folders import COLUMNS, Layout, class_folders, read_class_folders
from textmill.sources.formats.languages import file_language
from textmill.sources.formats.names import is_note, is_text, named_format, named_split
from textmill.sources.formats.opening import open_file, paired_table
from textmill.sources.reading import File, ReadOptions, Table
from textmill.sources.summary import some

MAX_TABLES = 200
"""So many files are tried for the user's columns."""
_CHOOSE = "--member (`member:` in params.yaml)"


class Part(NamedTuple):
    open: Callable[[], AbstractContextManager[Table]]
    warnings: Sequence[str] = ()


def ready(table: Table) -> Part:
    return Part(lambda: nullcontext(table))


def chosen_members(path: Path, members: Members, member: str | None) -> Members:
    """The file or folder `member`, which may leave out the folders above it."""
    if member is None:
        return members
    wanted = "/" + member.replace("\\", "/").strip("/") + "/"
    chosen = {inner: file for inner, file in members.items() if f"/{inner}/".startswith(wanted)}
    chosen = chosen or {inner: file for inner, file in members.items() if wanted in f"/{inner}/"}
    if not chosen:
        raise UserError(f"{path} has no member {member!r}; it holds {_listed(members)}")
    return chosen


def data_files(members: Members) -> Members:
    """A file that is alone is one, whatever its name."""
    data = {inner: file for inner, file in members.items() if not is_note(file) and named_format(file) != "unread"}
    return members if len(members) == 1 else data


def find_parts(
    path: Path, members: Members, split: str, columns: Sequence[str], options: ReadOptions, texts: int | None
) -> dict[str, Part]:
    """By split. What bears no split's name is for `split`."""
    files = data_files(members)
    if not files:
        raise UserError(f"{path} holds no file that can be read{': ' * bool(members)}{_listed(members)}")
    if (classes := class_folders(members, split)) and set(map(fold, columns)) <= set(COLUMNS):
        tables = {inner: file for inner, file in files.items() if not is_text(file)}
        if not _fitting(tables, columns, options, texts)[0]:
            return _class_parts(path, members, classes, split, columns, options.encoding)
    if pairs := _language_pairs(files, split, columns, options):
        return pairs
    if len(files) == 1:
        return {split: Part(partial(open_file, next(iter(files.values())), columns, options, texts))}
    fitting, errors = _fitting(files, columns, options, texts)
    if classes and not fitting:
        raise UserError(f"{path} has a folder for each class; name no columns, or those of {', '.join(COLUMNS)}")
    if len(files) > MAX_TABLES:
        raise UserError(f"{path} holds over {MAX_TABLES} files, but no folder for each class; name one with {_CHOOSE}")
    likeliest = min(errors, key=lambda inner: (_split_of(inner) != split, is_text(files[inner])), default=None)
    if likeliest and not fitting:
        raise UserError(f"{errors[likeliest]}. No other file fits either; {path} holds {_listed(files)}")
    if likeliest and _split_of(likeliest) == split and all(_split_of(inner) not in (None, split) for inner in fitting):
        raise errors[likeliest]  # A test file must not stand in for a faulty train file.
    named = {_split_of(inner): inner for inner in fitting}
    if len(fitting) == 1:
        named = {split: fitting[0]}
    elif len(named) < len(fitting) or None in named or split not in named:
        raise UserError(f"{path}: {_listed(fitting)} all hold these columns; choose one with {_CHOOSE}")
    beside = {inner: files[inner] for inner in errors if _split_of(inner) == _split_of(named[split])}
    for column in dict.fromkeys([columns[0], columns[-1]]):
        if akin := _fitting(beside, [column], options, 0)[0]:
            raise UserError(
                f"{str(errors[akin[0]]).rstrip('.')}. Its rows would be lost, so correct it, or choose "
                f"{str(named[split])!r} with {_CHOOSE}"
            )
    # Such as a test file with no labels. The warning is stored, so it must not say where the archive was.
    unused = [
        inner
        for inner in errors
        if _split_of(inner) not in (None, *named) or inner.suffix == fitting[0].suffix or not is_text(files[inner])
    ]
    causes = (str(errors[inner]).replace(str(files[inner]), str(inner)) for inner in unused[:3])
    warnings = {split: [f"a file is not used. {cause.rstrip('.')}." for cause in causes]}
    warnings[split] += [f"these files are not used either: {_listed(unused[3:])}."] * (len(unused) > 3)
    return {
        str(name): Part(partial(open_file, files[inner], columns, options, texts), warnings.get(str(name), ()))
        for name, inner in named.items()
    }


def _fitting(
    files: Members, columns: Sequence[str], options: ReadOptions, texts: int | None
) -> tuple[list[PurePosixPath], dict[PurePosixPath, UserError]]:
    """The files that hold `columns`, and why each of the others does not."""
    fitting, errors = [], {}
    for inner in list(files)[:MAX_TABLES]:
        try:
            with open_file(files[inner], columns, options, texts):
                fitting.append(inner)
        except UserError as error:
            errors[inner] = error
    return fitting, errors


def _split_of(inner: PurePosixPath) -> str | None:
    return next(filter(None, map(named_split, reversed(inner.parts))), None)


def _language_pairs(files: Members, split: str, columns: Sequence[str], options: ReadOptions) -> dict[str, Part]:
    """Files that are named for the two languages, as `train.en` and `train.de`, or `en.json` and `de.json`."""
    wanted = list(map(language, columns))
    if len(wanted) != 2 or not all(wanted):
        return {}
    found: dict[str, list[list[File]]] = defaultdict(lambda: [[], []])
    for inner, file in files.items():
        tag = language(file_language(file, inner.parent))
        if tag in wanted and (is_text(file) or named_format(file) == "json"):
            found[_split_of(inner) or split][wanted.index(tag)].append(file)
    if split not in found or any(len(side) != 1 for sides in found.values() for side in sides):
        return {}
    return {
        name: ready(paired_table(first, second, columns, options.encoding))
        for name, ((first,), (second,)) in found.items()
    }


def _class_parts(
    path: Path, members: Members, classes: Layout, split: str, columns: Sequence[str], encoding: str
) -> dict[str, Part]:
    tops = [top for top, _ in classes.values()]
    depth = len(tops[0].parts)
    beside = {"/".join(inner.parts[:depth]) for inner in members if len(inner.parts) > depth > 0}
    unused = some(map(repr, sorted(beside - set(map(str, tops)))))
    parts = {
        name: ready(read_class_folders(f"{path}/{top}" if top.parts else str(path), files, columns, encoding))
        for name, (top, files) in classes.items()
    }
    warnings = [f"these folders are not used, being no split with class folders: {unused}."] * bool(unused)
    return parts | {split: parts[split]._replace(warnings=warnings)}


def _listed(members: Iterable[PurePosixPath]) -> str:
    return some(repr(str(inner)) for inner in members)
