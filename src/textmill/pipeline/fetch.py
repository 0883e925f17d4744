"""The fetch stage: read, check and split a source's rows."""

from textmill.sources.fetch import fetch, parse_source
from textmill.sources.summary import describe_summary
from textmill.workspace.layout import source_dir
from textmill.workspace.params import read_entry


def run_fetch(name: str) -> None:
    source = parse_source(name, read_entry("sources", name))
    print(describe_summary(name, fetch(name, source, source_dir(name))))
