"""Atomic writes, and one-line errors for files that cannot be read."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from codream.common.errors import CodreamError

_OUT_OF_SPACE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path for a file or directory, which becomes `path` on success."""
    if path.is_dir():
        raise CodreamError(f"{path} already exists; remove it first")
    path.parent.mkdir(parents=True, exist_ok=True)
    temp_path = path.with_name(f"{path.name}.partial")
    remove_path(temp_path)
    try:
        yield temp_path
        temp_path.replace(path)
    except OSError as error:
        if error.errno in _OUT_OF_SPACE_ERRORS:
            raise CodreamError(f"{path} could not be written: {error.strerror}") from None
        raise
    finally:
        remove_path(temp_path)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with atomic_write(path) as temp_path:
        temp_path.write_bytes(text.encode())


def remove_path(path: Path) -> None:
    """Delete the file or directory at `path`, if there is one."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def translate_read_errors(path: Path, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Report an OSError or one of `errors` as damage to `path`, a file of `kind`.

    Wrap only the calls that decode the file, so that a bug elsewhere keeps its traceback.
    """
    if not path.exists():
        raise CodreamError(f"{path} is missing; make it with `dvc repro` or `dvc pull`")
    decoding_errors: tuple[type[Exception], ...] = (OSError, *errors)
    try:
        yield
    except PermissionError:
        raise
    except decoding_errors as error:
        raise make_damage_error(path, kind) from error


def make_damage_error(path: Path, kind: str) -> CodreamError:
    """Return the error for a `path` that cannot be decoded as a file of `kind`."""
    return CodreamError(f"{path} is damaged, or is not a codream {kind} file")
