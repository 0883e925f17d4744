"""`textmill audit`."""


def audit() -> None:
    """Rank the rows whose label is likeliest wrong."""
    raise NotImplementedError
