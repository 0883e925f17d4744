"""Virtual environments that borrow this one's libraries, but not its textmill."""

import os
import site
import subprocess
import sys
from pathlib import Path


def borrowing_environment(folder):
    """The variables under which commands run in it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for path in (path for host in site.getsitepackages() for path in Path(host).iterdir()):
        if "textmill" not in path.name and path.name != "__pycache__":
            (packages / path.name).symlink_to(path)
    for command in "pip", "dvc":
        (folder / "bin" / command).write_text(f'#!/bin/sh\nexec "{folder}/bin/python" -m {command} "$@"\n')
        (folder / "bin" / command).chmod(0o755)
    return {"PATH": f"{folder / 'bin'}{os.pathsep}{os.defpath}", "PYTHONPATH": "", "VIRTUAL_ENV": str(folder)}
