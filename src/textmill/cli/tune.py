"""`textmill tune`."""


def tune() -> None:
    """Search for better settings."""
    raise NotImplementedError
