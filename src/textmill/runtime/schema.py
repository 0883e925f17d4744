"""What a source's rows mean. Every stage after fetch sees two string columns, `input` and `target`."""

from typing import Literal

from pydantic import Field

from textmill.config import Config
from textmill.runtime.cells import DecimalMark


class Dialect(Config):
    """The options of reading that training was given, and without which a like table could be misread in silence."""

    decimal: DecimalMark | None = None
    quote: str | None = None
    quoting: Literal["on", "off"] | None = None
    encoding: str | None = None
    header: bool | None = None

    def given(self) -> dict[str, str | bool]:
        return self.model_dump(exclude_none=True)


class Schema(Config):
    """Saved as `schema.json`. It never depends on the held-out rows, so a new test file leaves it alone."""

    task: Literal["translation", "classification", "multilabel"]
    inputs: tuple[str, ...]
    """The user's names for the input columns: the texts, and then the features."""
    target: str
    numeric: bool = False
    """If so, there is no text. Plain numbers are joined by commas in `input`, with nothing for a missing one."""
    features: int = 0
    """How many features stand beside the texts."""
    categories: tuple[str, ...] = ()
    """The features that are not numbers."""
    dialect: Dialect = Field(default_factory=Dialect, exclude_if=lambda dialect: not dialect.given())

    @property
    def texts(self) -> int:
        return 0 if self.numeric else len(self.inputs) - self.features

    @property
    def tabbed(self) -> bool:
        """Whether `input` holds its cells joined by tabs, as it does for all but one text or plain numbers."""
        return bool(self.categories) or (not self.numeric and len(self.inputs) > 1)

    @property
    def listed_inputs(self) -> str:
        return ", ".join(self.inputs[:20]) + ", ..." * (len(self.inputs) > 20)
