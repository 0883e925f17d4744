"""`textmill.toml`: what keeps a project apart from the others on a server. Git brings it to every clone."""

import re
import secrets
import tomllib
import unicodedata
from pathlib import Path

from pydantic import Field

from textmill.config import Config, parse
from textmill.errors import UserError
from textmill.workspace.params import NAME

SHARING = Path("textmill.toml")


class Sharing(Config):
    name: str | None = Field(None, pattern=f"^{NAME.pattern}$", max_length=60)
    """A project that an earlier release made has none, and so keeps the names that a server knows it by."""
    databricks_folder: str = Field("/Shared", pattern="^/")


def read_sharing(root: Path) -> Sharing:
    if not (root / SHARING).is_file():
        return Sharing()
    try:
        return parse(Sharing, tomllib.loads((root / SHARING).read_text(encoding="utf-8-sig")), str(SHARING))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{SHARING} is not valid TOML: {error}") from None


def new_sharing(root: Path) -> str:
    """The folder's name is not enough, since two teams may each have a `tickets`."""
    plain = unicodedata.normalize("NFKD", root.resolve().name).encode("ascii", "ignore").decode()
    title = "-".join(re.findall("[a-z0-9]+", plain.lower()))[:40].rstrip("-") or "project"
    return (
        "# On an MLflow server, this project's experiments and models start with this name.\n"
        f'name = "{title}-{secrets.token_hex(3)}"\n'
    )
