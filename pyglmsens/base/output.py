"""Writing files whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pyglmsens.base.errors import InputError

FilePath = str | os.PathLike[str]


def check_destination(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Path:
    """Refuse a destination that cannot be written, or that is one of the files that were read."""
    path = Path(path)
    with _explained(path):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and any(source and Path(source).exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another name for the output.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Choose another name for the output.")
        if not _is_device(path):
            _require_writable(path.resolve().parent, path)
    return path


def check_folder(path: FilePath) -> Path:
    """Refuse a folder that can be neither made nor written to."""
    path = Path(path)
    with _explained(path):
        existing = next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.exists())
        if not existing.is_dir():
            raise InputError(f"Cannot write {path}: {existing} is a file, not a folder.")
        _require_writable(existing, path)
    return path


def _require_writable(folder: Path, destination: Path) -> None:
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {destination}: the folder {folder} is read-only. Choose another folder.")


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def written_whole(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Iterator[Path]:
    """Yield a scratch path to write to, and move it into place only if that succeeds."""
    path = check_destination(path, inputs)
    if _is_device(path):  # such as a pipe, which must not be replaced
        with _explained(path):
            yield path
        return
    path = path.resolve()
    scratch = path.with_name(f".{secrets.token_hex(4)}{path.suffix}")
    try:
        with _explained(path):
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if path.exists():
                scratch.chmod(path.stat().st_mode)
            scratch.replace(path)
    finally:
        with suppress(OSError):  # it is gone, or was never made
            scratch.unlink()


def table_format(path: FilePath) -> str:
    if (suffix := Path(path).suffix.lower()) not in (".csv", ".xlsx"):
        raise InputError(f"Cannot tell the format of {path}. End its name with .csv or .xlsx.")
    return suffix
