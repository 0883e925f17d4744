"""`textmill promote`."""


def promote() -> None:
    """Mark a version of a run's model as the one in production."""
    raise NotImplementedError
