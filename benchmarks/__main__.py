"""`python -m benchmarks [NAME [OPTIONS]]`. The last line printed is JSON."""

import json
import sys
from importlib import import_module
from pathlib import Path

from textmill.config import choose
from textmill.errors import exit_on_user_error

with exit_on_user_error():
    files = sorted(Path(__file__).parent.glob("[!_]*.py"))
    names = [file.stem.replace("_", "-") for file in files if "\ndef main(argv" in file.read_text(encoding="utf-8")]
    name, *options = sys.argv[1:] if sys.argv[1:] and sys.argv[1][0] != "-" else ["interfaces", *sys.argv[1:]]
    choose(name, names, "benchmark")
    print(json.dumps(import_module(f"benchmarks.{name.replace('-', '_')}").main(options)))
