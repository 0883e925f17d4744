"""The six stages. Each runs as `python -m stages.NAME ENTRY`, on the code of the project that holds it."""

import sys
from pathlib import Path

# An installed textmill would otherwise win, also in the copies that `dvc exp run --queue` works in.
sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

from textmill.startup import relax_collector

relax_collector()
