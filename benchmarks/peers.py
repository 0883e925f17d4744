"""Peers run in virtual environments of their own, so that their pins never touch ours."""

import os
import site
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

PEERS = Path(__file__).parents[1] / "artifacts" / "peers"
CTRANSLATE2 = "ctranslate2", ["ctranslate2>=4.9,<5"]
HUGGING_FACE = "encoder", (), ["accelerate", "sentence-transformers", "setfit", "evaluate"]
FASTTEXT = "classification", ["fasttext==0.9.3"]


def peer_python(name: str, requirements: Sequence[str], alone: Sequence[str] = ()) -> Path:
    """The interpreter of an environment that holds `requirements`, built on first use.

    Packages in `alone` come without their dependencies. What the environment lacks is taken from ours, so a peer
    listed there runs on the very torch that we do.
    """
    home = PEERS / name
    python, stamp = home / ("Scripts" if os.name == "nt" else "bin") / "python", home / "requirements.txt"
    wanted = "\n".join([*requirements, *alone])
    if not stamp.exists() or stamp.read_text() != wanted:
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, home], check=True)
        for packages, flags in (requirements, []), (alone, ["--no-deps"]):
            if packages:
                install = ["pip", "install", "--compile-bytecode", "--python", str(python), *flags, *packages]
                subprocess.run([*uv, *install], check=True)
        (next(home.glob("**/site-packages")) / "host.pth").write_text("\n".join(site.getsitepackages()))
        stamp.write_text(wanted)
    return python
