"""`python -m stages.fetch SOURCE`: read, check and split a source's rows."""

import sys

from textmill.config import read_entry
from textmill.errors import exit_on_user_error
from textmill.layout import source_dir
from textmill.sources.fetch import fetch, parse_source
from textmill.sources.summary import describe_summary

if __name__ == "__main__":
    with exit_on_user_error():
        name = sys.argv[1]
        source = parse_source(name, read_entry("sources", name))
        print(describe_summary(name, fetch(name, source, source_dir(name))))
