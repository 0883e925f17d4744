"""Editing `params.yaml` as text, so that every byte the user wrote stays as it is."""

import io
import re
import textwrap
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap

from textmill.errors import UserError


def with_entry(text: str, section: str, name: str, entry: dict[str, Any], comment: str = "") -> str:
    """`text` with `entry` as the last of its section, and `comment` beside its name."""
    expected = YAML(typ="safe").load(text)
    expected[section] = {**expected[section], name: entry}
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    opening = re.compile(rf"""(\ufeff?["']?{section}["']?\s*:)(\s*\{{\s*\}})?""")
    start = next((index for index, line in enumerate(lines) if opening.match(line)), 0)
    lines[start] = opening.sub(r"\1", lines[start], count=1)
    end, indent = start, ""
    for index, line in enumerate(lines[start + 1 :], start + 1):
        if line[0] in " \t" and line.strip():
            end = index
            if not indent and not line.lstrip().startswith("#"):
                indent = line[: len(line) - len(line.lstrip())]
        elif line.strip() and not line.startswith("#"):
            break
    rendered = _render(name, entry).replace("\n", f" # {comment}\n", 1 if comment else 0)
    added = "\n" * (not lines[end].endswith("\n")) + textwrap.indent(rendered, indent or "  ")
    lines[end] += added.replace("\n", "\r\n") if "\r\n" in text else added
    with suppress(YAMLError):
        if YAML(typ="safe").load("".join(lines)) == expected:
            return "".join(lines)
    raise UserError(f"params.yaml: cannot add to `{section}` as it is written; give each of its entries its own lines")


def with_entry_replaced(text: str, section: str, name: str, entry: dict[str, Any]) -> str:
    """Only the entry's own lines change, and they keep their comments and their style."""
    expected = YAML(typ="safe").load(text)
    if expected[section][name] == entry:
        return text
    expected[section][name] = entry
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    start, indent = YAML().load(text)[section].lc.key(name)
    end = start + 1
    for index, line in enumerate(lines[end:], end):
        if line.strip() and not line.lstrip().startswith("#"):
            if line[: indent + 1].strip():
                break
            end = index + 1
    with suppress(YAMLError, AttributeError):
        block = _updated("".join(lines[start:end]).replace("\r\n", "\n"), indent, name, entry)
        lines[start:end] = [block.replace("\n", "\r\n") if "\r\n" in text else block]
        if YAML(typ="safe").load("".join(lines)) == expected:
            return "".join(lines)
    raise UserError(f"params.yaml: cannot change `{section}.{name}` as it is written; delete that entry")


def _updated(block: str, indent: int, name: str, entry: dict[str, Any]) -> str:
    """`block` is the entry's lines, whose first has this `indent`."""
    yaml, out = YAML(), io.StringIO()
    yaml.width, yaml.default_flow_style, yaml.preserve_quotes = 1 << 20, None, True
    loaded = yaml.load(re.sub(rf"(?m)^ {{0,{indent}}}", "", block))
    if loaded[name].lc.line:
        yaml.indent(mapping=loaded[name].lc.col)
    _update(loaded[name], entry)
    yaml.dump(loaded, out)
    return textwrap.indent(out.getvalue(), " " * indent)


def _update(old: dict[str, Any], new: dict[str, Any]) -> None:
    for key in [key for key in old if key not in new]:
        del old[key]
    for key, value in new.items():
        if isinstance(old.get(key), dict) and isinstance(value, dict):
            _update(old[key], value)
        elif key not in old or old[key] != value:
            old[key] = value


def _render(name: str, entry: dict[str, Any]) -> str:
    """One line for each of the entry's keys."""
    yaml = YAML()
    yaml.width, yaml.default_flow_style = 1 << 20, None
    block = CommentedMap(entry)
    block.fa.set_block_style()
    out = io.StringIO()
    yaml.dump({name: block}, out)
    return out.getvalue()


def without_code_keys(text: str) -> str:
    """`text` without the `code` that each run had in a project of format 1."""
    expected = YAML(typ="safe").load(text)
    if not [run.pop("code") for run in expected["runs"].values() if isinstance(run, dict) and "code" in run]:
        return text
    code = r"""["']?code["']? *: *["']?src/textmill/[\w./-]*["']?"""
    edited = re.sub(rf"(?m)^ *{code} *\r?\n|{code}\s*,\s*|,\s*{code}|{code} *", "", text)
    with suppress(YAMLError):
        if YAML(typ="safe").load(edited) == expected:
            return edited
    raise UserError("params.yaml: the `code` keys of its runs are written in an unusual way; delete them by hand")
