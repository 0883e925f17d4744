"""The commands of the other pages. To add a page, give it a line in `BEFORE`."""

import pytest

from tests.manual.pages import DOCS, Step, follow, read_page, steps_of

ADDED = steps_of(read_page("tutorial.md").partition("$ dvc repro")[0])
"""Leaves the shell in the tutorial's project, with the source `tickets` and its untrained run `tickets-ngram`."""
TRAINED = [*ADDED, Step("dvc repro"), Step("git add -A && git commit -qm Train && git branch -M main")]
EXPORTED = steps_of(read_page("tutorial.md").partition("$ textmill init")[0])
"""Leaves the tutorial's `export.csv`, and no project."""
PAIRS = Step(f"cp '{DOCS.parent}/data/sample-pairs/pairs.tsv' .")
WITH_PAIRS = [PAIRS, Step("textmill init project && cd project")]
BEFORE = {
    "audit.md": ADDED,
    "choosing.md": TRAINED,
    "classifiers.md": ADDED,
    "columns.md": [],
    "formats.md": [PAIRS],
    "install.md": [],
    "label-sets.md": [],
    "models.md": ADDED,
    "params.md": TRAINED,
    "projects.md": [],
    "translators.md": WITH_PAIRS,
    "your-data.md": EXPORTED,
}
"""What a page takes for granted."""


@pytest.mark.parametrize("name", BEFORE)
def test_a_page_does_what_it_says(name, tmp_path):
    steps = steps_of(read_page(name))
    assert steps
    follow([*BEFORE[name], *steps], tmp_path)


@pytest.mark.parametrize(
    "block, complaint",
    [
        ("sh\nfalse\ntrue", "This failed"),
        ("python\nassert 'a' == 'b'", "This failed"),
        ("console\n$ false && true", "This failed"),
        ("console\n$ echo 1,200 rows of text\n3.5 rows ... words", "did not print"),
        ("console\n$ printf 'a\\nb\\n'\nb\na", "did not print 'a'"),
    ],
)
def test_a_page_that_is_wrong_fails(tmp_path, block, complaint):
    right = "```console\n$ n=1,200\n$ echo $n rows of text\n...\n3.5 rows ... text\n```\n```sh not-run\nfalse\n```"
    follow(steps_of(right), tmp_path)
    with pytest.raises(AssertionError, match=complaint):
        follow(steps_of(f"```{block}\n```"), tmp_path)
