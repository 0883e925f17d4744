"""Editing `params.yaml` as text, so that every byte the user wrote stays as it is."""

import io
import re
import textwrap
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap

from textmill.errors import UserError


def with_entry(text: str, section: str, name: str, entry: dict[str, Any]) -> str:
    """`text` with `entry` as the last of its section."""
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
    added = "\n" * (not lines[end].endswith("\n")) + textwrap.indent(_render(name, entry), indent or "  ")
    lines[end] += added.replace("\n", "\r\n") if "\r\n" in text else added
    with suppress(YAMLError):
        if YAML(typ="safe").load("".join(lines)) == expected:
            return "".join(lines)
    raise UserError(f"params.yaml: cannot add to `{section}` as it is written; give each of its entries its own lines")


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
