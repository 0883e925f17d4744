"""What a source's rows mean. Every stage after fetch sees two string columns, `input` and `target`."""

from typing import Literal

from textmill.config import Config


class Schema(Config):
    """Saved as `schema.json`. It never depends on the rows, so a new test file leaves it alone."""

    task: Literal["translation", "classification"]
    inputs: tuple[str, ...]
    """The user's names for the input columns: one for text, any number for numbers."""
    target: str
    numeric: bool = False
    """If so, `input` holds the features joined by commas, with nothing for a missing one."""
