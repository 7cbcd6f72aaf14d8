"""Errors that a user can fix, and how a program exits on one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class CodreamError(Exception):
    """An invalid setting, a missing or damaged input, or a run that cannot continue."""


def format_single_line(text: str, max_length: int = 400) -> str:
    """Truncate `text` and escape its control characters, for quoting it in an error message."""
    line = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:max_length])
    return line if len(text) <= max_length else f"{line}..."


def describe_exception(error: Exception) -> str:
    """Return the type of `error` and the first line of its message."""
    first_line, _, _ = str(error).partition("\n")
    return f"{type(error).__name__}: {first_line}"


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Exit with one line for each problem in a `CodreamError`, instead of a traceback."""
    try:
        yield
    except (CodreamError, OSError) as error:
        sys.exit("\n".join(f"error: {line}" for line in str(error).splitlines()))
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
