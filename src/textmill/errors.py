"""Failures that a user can fix, shown as one message and no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """A mistake in params, data or surroundings. The message names the cause and the remedy."""


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Turn expected failures into one line on standard error and a non-zero exit."""
    try:
        yield
    except UserError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        sys.stdout = None
        sys.exit(141)
    except OSError as error:
        sys.exit(
            f"error: {error.strerror}: {error.filename}" if error.filename else f"error: {error.strerror or error}"
        )
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
