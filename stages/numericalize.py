"""Turn a dataset's tokens into flat arrays that training memory-maps."""

import sys

from textmill.errors import exit_on_user_error
from textmill.prepare.encoding import numericalize

with exit_on_user_error():
    description = numericalize(sys.argv[1])
    for name, size in description.get("vocabulary", {}).items():
        print(f"{name}: {size:,} tokens in the vocabulary")
    if vectors := description.get("vectors"):
        shares = vectors["coverage"]
        print(f"{vectors['name']} covers {shares['vocabulary']:.1%} of them, and {shares['valid']:.1%} of valid's text")
    for split, figures in description["splits"].items():
        for side in "input", "target":
            if side in figures and figures[side]["trimmed_rows"]:
                print(f"{split}: {figures[side]['trimmed_rows']:,} {side}s are longer than tokenize.max_length")
