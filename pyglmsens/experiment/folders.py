"""The folders in which a program's runs are made, and the records that outlive a killed runner.

Beside ``runs.csv``, run 7 is made in ``runs/7``. While it lasts it has a claim in ``runs/.pyglmsens``, and its watchdog
ends it if that is removed. When it ends, the claim becomes a receipt, which stays until the run is in ``runs.csv``.
"""

import hashlib
import json
import os
import secrets
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pyglmsens.base.errors import InputError
from pyglmsens.experiment import watchdog
from pyglmsens.experiment.outputs import RunError
from pyglmsens.runtime.progress import announce

STDOUT = "stdout.txt"
STDERR = "stderr.txt"
_RECORDS = ".pyglmsens"


@dataclass(frozen=True)
class Setup:
    """All that a run is given."""

    words: list[str]
    files: dict[str, tuple[bytes, int]]  # contents and permissions, by name

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Ending:
    """What a receipt says."""

    seconds: float
    status: int = 0  # or minus the signal that killed the program
    timeout: float | None = None  # set if it was reached
    not_started: str | None = None  # the reason


class RunFolders:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._records = root / _RECORDS

    @classmethod
    def beside(cls, journal: Path, *, is_new: bool) -> "RunFolders":
        """Take the folder that goes with the runner's file. Nothing that was there before is lost."""
        folders = cls(journal.with_suffix("") if journal.suffix else journal.with_name(f"{journal.name}_folders"))
        root = folders.root
        is_ours = folders._records.is_dir()
        if not is_ours and root.exists() and (root.is_file() or any(root.iterdir())):
            raise InputError(
                f"The runs' folders would go in {root}, which is in use. Give {journal.name} another name."
            )
        try:
            if is_ours and is_new:
                names = (root.with_name(f"{root.name}.{number}") for number in count(1))
                aside = root.rename(next(name for name in names if not name.exists()))
                announce(f"The folders of an earlier batch were moved to {aside}.")
            folders._records.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {root}: {error.strerror or error}.") from error
        return folders

    def folder(self, run: int) -> Path:
        return self.root / str(run)

    def execute(self, run: int, setup: Setup, timeout: float | None, settings: dict[str, str]) -> Ending:
        """Make a run in an empty folder, with these environment variables, and wait for it."""
        self.forget(run)
        folder = self.folder(run)
        if folder.exists():
            shutil.rmtree(folder)  # what an earlier try left must not pass for this one's outputs
        folder.mkdir(parents=True)
        for name, (content, mode) in setup.files.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(mode | stat.S_IWUSR)
        self._records.mkdir(exist_ok=True)
        claim = self._records / f"{run}.{secrets.token_hex(4)}.claim"
        claim.touch()
        process = watchdog.start(
            watchdog.run_program,
            runner=os.getpid(),
            claim=str(claim),
            receipt=str(self._receipt(run, setup)),
            timeout=timeout,
            words=setup.words,
            folder=str(folder),
            stdout=STDOUT,
            stderr=STDERR,
            settings=settings,
        )
        try:
            process.wait()
        finally:
            claim.unlink(missing_ok=True)
            process.wait()
        ending = self.ending(run, setup)
        if ending is None:
            raise RunError("The run was ended from outside")
        return ending

    def ending(self, run: int, setup: Setup) -> Ending | None:
        """Return how a run ended, if it has a receipt and was given just this."""
        with suppress(OSError, ValueError):
            return Ending(**json.loads(self._receipt(run, setup).read_text()))
        return None

    def with_receipts(self) -> list[int]:
        return sorted({int(path.name.partition(".")[0]) for path in self._records.glob("[0-9]*.receipt")})

    def forget(self, run: int) -> None:
        self._remove(f"{run}.*")

    def abandon(self) -> None:
        """End the runs that are under way, also on a cluster that shares this disk."""
        self._remove("*.claim")

    def _receipt(self, run: int, setup: Setup) -> Path:
        return self._records / f"{run}.{setup.digest}.receipt"

    def _remove(self, pattern: str) -> None:
        for path in self._records.glob(pattern):
            path.unlink(missing_ok=True)
