"""A project's pin of textmill: the requirement that installs it, under a comment that names its code."""

import json
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from textmill.errors import UserError
from textmill.runtime.kinds import PACKAGE
from textmill.version import __version__
from textmill.workspace.code import whole_library
from textmill.workspace.tools import git

PIN = Path("requirements.txt")
_COMMENT = re.compile(r"^# textmill (\S+), code (\w+)\..*\n?", re.MULTILINE)
_REQUIREMENT = re.compile(r"^textmill(\[[^]]*\])?(?![\w.-]).*\n?", re.MULTILINE | re.IGNORECASE)


def refuse_other_textmill() -> None:
    pinned = _COMMENT.search(PIN.read_text(encoding="utf-8-sig", errors="replace")) if PIN.is_file() else None
    if pinned and pinned[2] != (found := whole_library().digest()):
        raise UserError(
            f"this project pins textmill {pinned[1]} (code {pinned[2][:8]}), but {__version__} (code {found[:8]}) is "
            f"installed. Run `pip install --force-reinstall --no-deps -r {PIN}` to get the pinned one, or "
            "`textmill upgrade` to move the project to this one"
        )


def with_pin(text: str) -> str:
    """The `text` of a requirements file, with the installed textmill in place of any other. Its extras stay."""
    before = _REQUIREMENT.search(text)
    others = _REQUIREMENT.sub("", _COMMENT.sub("", text))
    origin = _origin().replace("+file:///", "+file://localhost/")  # pip before 24 refuses a git URL with no host.
    comment = f"# textmill {__version__}, code {whole_library().digest()}. `textmill upgrade` rewrites these two lines."
    return f"{comment}\ntextmill{(before and before[1]) or ''}{origin}\n{others}"


def _origin() -> str:
    """Where the running textmill came from, as the end of a requirement."""
    if (PACKAGE.parents[1] / "pyproject.toml").is_file():
        return f" @ {_folder_url(PACKAGE.parents[1])}"
    recorded = None
    with suppress(PackageNotFoundError):
        recorded = distribution("textmill").read_text("direct_url.json")
    if not recorded:
        return f"=={__version__}"
    origin = json.loads(recorded)
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif "dir_info" in origin:
        url = _folder_url(Path(url2pathname(urlsplit(url).path)))
    return f" @ {url}" + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else "")


def _folder_url(folder: Path) -> str:
    """A folder can change, so name its commit if that holds this very code, and on its server if it was pushed."""
    with suppress(UserError):  # It is no git repository.
        same = whole_library(folder / "src/textmill") == whole_library()
        clean = not git(folder, "status", "--porcelain", "--", "src", "stages", "dvc.yaml", "pyproject.toml")
        if same and clean and not git(folder, "rev-parse", "--show-prefix").strip():
            pushed = git(folder, "branch", "--remotes", "--contains", "HEAD", "--list", "origin/*")
            server = _server_url(git(folder, "remote", "get-url", "origin").strip()) if pushed else None
            return f"git+{server or folder.as_uri()}@{git(folder, 'rev-parse', 'HEAD').strip()}"
    return folder.as_uri()


def _server_url(remote: str) -> str | None:
    """Without a password or a token."""
    if short := re.fullmatch(r"(\w+@[\w.-]+):/?(.*)", remote):
        return f"ssh://{short[1]}/{short[2]}"
    if remote.startswith(("http://", "https://")):
        return re.sub(r"//[^/]*@", "//", remote)
    return remote if remote.startswith("ssh://") else None
