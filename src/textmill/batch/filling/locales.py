"""Filling in a locale file from the one in the source language."""

import json
import re
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from textmill.batch.filling.drafts import Drafter
from textmill.errors import UserError
from textmill.languages import agree, language
from textmill.sources.formats.locales import Locale, Message, Steps


def fill_locale(drafter: Drafter, path: Path, existing: Path | None, encoding: str) -> bytes:
    """`existing` holds the translations so far. With none, the result is a new locale file in the form of `path`."""
    source, target = Locale(path, encoding), Locale(existing or path, encoding)
    stated = source.language
    if agree(language(stated), language(drafter.target)) and not agree(language(stated), language(drafter.origin)):
        raise UserError(
            f"{path} is in {stated}, and a locale file lacks the texts to translate from. Give the file in "
            f"{drafter.origin} first, and this one after it"
        )
    drafter.check_languages(path, (source.language, None))
    drafter.check_languages(existing, (None, target.language if existing else None))
    if existing and target.messages and source.messages.keys().isdisjoint(target.messages):
        raise UserError(f"{path} and {existing} share no key, so they are not one locale file in two languages")
    if not target.messages:
        target.is_described = source.is_described
        target.is_list, target.root = source.is_list, target.root or (source.root and drafter.target)
    before = deepcopy(target.body)
    missing: dict[Steps, str] = {}
    left: list[Message] = []
    for key, message in source.messages.items():
        old = target.messages.get(key) if existing else None
        if message.text.strip() and not (old and old.text.strip()):
            if drafter.takes([message.text]):
                missing[old.steps if old else message.steps] = message.text
            else:
                left.append(message)
    if existing and not missing:
        return target.text.encode(encoding)
    for steps, draft in zip(missing, drafter.translate(list(missing.values())), strict=True):
        if not _put(source, target.body, steps, draft):
            drafter.filled, drafter.left = drafter.filled - 1, drafter.left + 1
    for message in left:
        _remove(target, message)
    target.body = _in_order(target.body, before, source.body)
    if not existing and language(drafter.target):
        target.root = target.root and drafter.target
        target.body.update({"@@locale": drafter.target} if "@@locale" in target.body else {})
    return _written(target, source).encode(encoding, "backslashreplace")


def _remove(locale: Locale, message: Message) -> None:
    """If it was copied from the source, as with its list. So the program falls back, and it counts as missing."""
    with suppress(LookupError, TypeError):
        if locale.value(message.steps) == message.text:
            *above, last = message.steps[:1] if locale.is_described else message.steps
            if isinstance(holder := locale.value(tuple(above)), dict):
                del holder[last]
            else:
                holder[last] = None


def _put(source: Locale, holder: Any, steps: Steps, text: str) -> bool:
    """False if the file has another kind of value on the way."""
    for depth, step in enumerate(steps, 1):
        if isinstance(holder, dict) and isinstance(step, str):
            holder.setdefault(step, None)
        elif not (isinstance(holder, list) and isinstance(step, int)):
            return False
        elif step >= len(holder):
            holder += deepcopy(source.value(steps[: depth - 1])[len(holder) : step + 1])
        if depth == len(steps):
            break
        if holder[step] in (None, ""):
            original = source.value(steps[:depth])
            holder[step] = deepcopy(original) if source.is_described or isinstance(original, list) else {}
        holder = holder[step]
    if isinstance(holder[step], str | None):
        holder[step] = text
    return bool(holder[step] == text)


def _in_order(filled: Any, before: Any, source: Any) -> Any:
    """Old keys keep their order, and a new one follows the key that it follows in the source."""
    if not all(isinstance(one, dict) for one in (filled, before, source)):
        return filled
    places, last = {key: place for place, key in enumerate(before)}, -1
    for key in source:
        last = places.setdefault(key, last)
    return {
        key: _in_order(filled[key], before.get(key), source.get(key)) for key in sorted(filled, key=places.__getitem__)
    }


def _written(locale: Locale, source: Locale) -> str:
    """With the file's own indentation, escapes and line ends. An empty file takes those of the `source`."""
    style = locale.text if locale.messages else source.text
    body = list(locale.body.values()) if locale.is_list else {locale.root: locale.body} if locale.root else locale.body
    indent = re.search(r'\n([ \t]*)["{]', style.strip())
    escaped = style.isascii() and bool(re.search(r"\\u(?!00[0-7])", style))
    text = json.dumps(body, ensure_ascii=escaped, indent=indent[1] if indent else None)
    text = text.replace("\n", "\r\n" if "\r\n" in style else "\n")
    return "\ufeff" * style.startswith("\ufeff") + text + style[len(style.rstrip()) :]
