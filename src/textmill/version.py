"""The release. The build reads it from here."""

__version__ = "0.3.1"
