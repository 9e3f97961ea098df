"""Writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pyglmsens.base.errors import InputError

FilePath = str | os.PathLike[str]


def check_destination(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Path:
    """Refuse a destination that cannot be written, or that is one of the files that were read."""
    path = Path(path)
    if path.is_dir() or not path.parent.is_dir():
        cause = "it is a folder" if path.is_dir() else f"there is no folder {path.parent}"
        raise InputError(f"Cannot write {path}: {cause}.")
    if path.exists() and any(source and Path(source).exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and would be overwritten. Choose another name for the output.")
    return path


@contextmanager
def written_whole(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Iterator[Path]:
    """Yield a scratch path to write to, and move it into place only if that succeeds."""
    path = check_destination(path, inputs).resolve()
    if path.exists() and not path.is_file():  # a device or pipe must not be replaced
        yield path
        return
    scratch = path.with_name(f".{secrets.token_hex(4)}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def table_format(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".csv", ".xlsx"):
        raise InputError(f"Cannot tell the format of {path}. End its name with .csv or .xlsx.")
    return suffix
