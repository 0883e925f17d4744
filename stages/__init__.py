"""The stages. DVC runs each as `python -m stages.NAME ENTRY`."""

import sys
from pathlib import Path

# In textmill's own repository, the copy that `dvc exp run --queue` works in must run its own source.
if (source := Path(__file__).parents[1] / "src").joinpath("textmill/__init__.py").is_file():
    sys.path.insert(0, str(source))
