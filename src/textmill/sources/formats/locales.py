"""Locale files: a program's messages in one language, as JSON, by key."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from textmill.errors import UserError
from textmill.languages import language
from textmill.runtime.normalize import fold
from textmill.sources.formats.json_rows import decode_json
from textmill.sources.formats.languages import file_language
from textmill.sources.formats.pairs import Languages, Pair
from textmill.sources.reading import File, read_text

Steps = tuple[str | int, ...]
"""From the top of a locale to one of its values."""
_TEXT_KEYS = ("message", "defaultMessage", "string", "translation")
_ABOUT_KEYS = {"id", "description", "placeholders", "context", "comment", "developer_comment", "character_limit"}
"""Browser extensions, FormatJS, Transifex and go-i18n keep a message in an object, with these beside it."""
_NOT_MESSAGES = ("@", "$schema", "//", "_comment", "__comment")
_MOST_COLUMNS = 4


class Message(NamedTuple):
    steps: Steps
    text: str


class Locale:
    def __init__(self, path: File, encoding: str) -> None:
        self.text = read_text(path, encoding)
        self.body = decode_json(path, self.text, json.JSONDecoder(strict=False))
        self.root: str | None = None
        """The language's code, if everything stands under that."""
        self.is_list = isinstance(self.body, list) and all(_is_record(item) for item in self.body)
        if self.is_list:
            self.body = {record["id"]: record for record in self.body}
        elif not isinstance(self.body, dict):
            raise UserError(
                f"{path} is not a locale file, which is a JSON object of messages by key. "
                "Give a second table as the valid or test split"
            )
        elif len(self.body) == 1 and language(key := next(iter(self.body))) and isinstance(self.body[key], dict):
            self.root, self.body = key, self.body[key]
        self.language = self.root or self.body.get("@@locale") or file_language(path)
        self.is_described = self.is_list or all(_is_described(value) for _, value in _items(self.body))
        """Each message is an object that holds its text."""
        self.messages = {".".join(map(str, message.steps)): message for message in self._walk()}
        """By key, which is the same for `{"a": {"b": ...}}` and `{"a.b": ...}`."""

    def _walk(self) -> Iterator[Message]:
        """In the file's order."""
        waiting: list[tuple[Steps, Any]] = [((), self.body)]
        while waiting:
            steps, value = waiting.pop()
            if isinstance(value, str | None):
                yield Message(steps, value or "")
            elif self.is_described and len(steps) == 1:
                waiting += [((*steps, key), value[key]) for key in _TEXT_KEYS if key in value]
            elif isinstance(value, dict | list):
                waiting += [((*steps, step), item) for step, item in reversed(_items(value))]

    def value(self, steps: Steps) -> Any:
        found = self.body
        for step in steps:
            found = found[step]
        return found


def is_locale(path: File, encoding: str, column: str) -> bool:
    """As opposed to a table with `column`. A language menu's entry, such as `languages.en`, is no column."""
    try:
        messages = Locale(path, encoding).messages.values()
    except UserError:
        return False
    in_column = sum(fold(column) in (fold(str(step)) for step in message.steps) for message in messages)
    in_lists = sum(isinstance(steps[-2], int) for steps, _ in messages if len(steps) > 1)
    is_rare = in_column == 1 or _MOST_COLUMNS * in_column < len(messages)
    return not in_column or (is_rare and 2 * in_lists < len(messages) > 2)


def _is_record(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("id"), str) and any(key in item for key in _TEXT_KEYS)


def _is_described(value: Any) -> bool:
    return isinstance(value, dict) and len(others := value.keys() - _ABOUT_KEYS) == 1 and others <= set(_TEXT_KEYS)


def _items(value: dict[str, Any] | list[Any]) -> list[tuple[str | int, Any]]:
    if isinstance(value, list):
        return list(enumerate(value))
    return [(key, item) for key, item in value.items() if not key.startswith(_NOT_MESSAGES)]


def locale_pairs(first: File, second: File, encoding: str) -> Iterator[Pair]:
    source, target = Locale(first, encoding), Locale(second, encoding)
    if source.messages.keys().isdisjoint(target.messages):
        raise UserError(f"{first} and {second} share no key, so they are not one locale file in two languages")
    # One language for both is the name of a folder that they share.
    known = source.language and target.language and language(source.language) != language(target.language)
    languages: Languages = (source.language, target.language) if known else (None, None)
    for number, key in enumerate(source.messages | target.messages, 1):
        one, other = source.messages.get(key), target.messages.get(key)
        fault = (
            "no text" if not one else "lists of different lengths" if other and uneven(source, target, key) else None
        )
        yield Pair(number, key, one.text if one else "", other.text if other else "", languages, fault)


def uneven(source: Locale, target: Locale, key: str) -> bool:
    """The items of two lists pair up only if there are as many."""

    def lengths(locale: Locale) -> list[int]:
        steps = locale.messages[key].steps
        return [len(locale.value(steps[:depth])) for depth, step in enumerate(steps) if isinstance(step, int)]

    return lengths(source) != lengths(target)
