"""Writing the runner's file, whose format ``tables.journal`` describes, so that no finished run is lost."""

import csv
import math
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.output import written_whole
from pyglmsens.experiment.outputs import Entry
from pyglmsens.experiment.resuming import read_entries
from pyglmsens.runtime.progress import announce, announcing
from pyglmsens.tables.export import guarded
from pyglmsens.tables.journal import ERROR, RUN, SECONDS
from pyglmsens.tables.provenance import from_files

RETRY_SECONDS = 1.0
_CURE = "Close it if a spreadsheet has it open, or make room on the disk."


class Journal:
    """The entries so far, and the file that holds them.

    While that file cannot be written, as when Excel has it open, they go to a spare file beside it.
    """

    def __init__(self, path: Path, design: pd.DataFrame) -> None:
        self.path = path
        self._spare = path.with_name(f"{path.stem}.unsaved{path.suffix}")
        self._names = list(design.columns)
        self._rows = list(design.itertuples(index=False, name=None))
        self._outputs: list[str] = []
        self.entries: dict[int, Entry] = {}
        self._as_left: dict[Path, tuple[int, int]] = {}  # the size and time of each file that is up to date
        self._obstacle = ""  # why the last write failed
        self._said = ""
        self.is_new = not (path.exists() and path.stat().st_size)
        if self.is_new and self._spare.exists():
            raise InputError(f"{self._spare} holds earlier runs. Rename it to {path.name} to resume, or delete it.")
        if not self.is_new:
            self._resume(path)
        if self._spare.exists():
            self._resume(self._spare)

    def start(self) -> None:
        """Make sure that the file can be written, while there is nothing to lose."""
        if not self._write(self.path):
            raise InputError(f"{self._obstacle} {_CURE}")
        self._spare.unlink(missing_ok=True)

    def add(self, entry: Entry) -> None:
        """Return only when the entry is on disk."""
        if entry.error and (earlier := self.entries.get(entry.run)):
            # A retry that fails must not take away what the first try gave.
            found = {name: value for name, value in entry.outputs.items() if not math.isnan(value)}
            entry = replace(entry, outputs=earlier.outputs | found)
        self._take(entry.outputs, [entry])
        while not self._write(self.path, entry):
            obstacle = self._obstacle
            if self._write(self._spare, entry):
                self._say(f"{obstacle} {_CURE} Meanwhile, runs are saved in {self._spare.name}.")
                return
            self._wait(obstacle)
        self._drop_spare()

    def finish(self) -> None:
        """Leave one file, with every run once and in order."""
        is_complete = self.path in self._as_left
        while not self._write(self.path) and not is_complete:
            self._wait(self._obstacle)
        self._drop_spare()

    def table(self) -> pd.DataFrame:
        rows = [
            [entry.run, *self._rows[entry.run - 1], entry.error or None, *self._values(entry), entry.seconds]
            for entry in self._in_order()
        ]
        return from_files(pd.DataFrame(rows, columns=self._header()), [str(self.path)])

    def _resume(self, path: Path) -> None:
        self._take(*read_entries(path, self._names, self._rows))

    def _take(self, outputs: Iterable[str], entries: list[Entry]) -> None:
        known = set(self._outputs)
        if new := [name for name in outputs if name not in known]:
            self._outputs += new
            self._as_left.clear()  # the header has changed
        self.entries |= {entry.run: entry for entry in entries}

    def _write(self, path: Path, only_new: Entry | None = None) -> bool:
        """Bring a file up to date, by one more line if nobody has touched it. Return whether that worked."""
        as_left = self._as_left.pop(path, None)
        try:
            if only_new and path.exists() and _size_and_time(path) == as_left:
                self._append(path, only_new)
            else:
                self._rewrite(path)
            self._as_left[path] = _size_and_time(path)
        except OSError as error:
            self._obstacle = f"Cannot write {path}: {error.strerror or error}."
        except InputError as error:
            self._obstacle = str(error)
        return path in self._as_left

    def _append(self, path: Path, entry: Entry) -> None:
        with path.open("a", encoding="utf-8", newline="") as file:
            _write_lines(file, [self._cells(entry)])
            file.flush()
            os.fsync(file.fileno())

    def _rewrite(self, path: Path) -> None:
        if path.exists():
            path.open("a").close()  # a lock shows here, before a whole copy has been made for nothing
        with written_whole(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            _write_lines(file, [self._header()])
            _write_lines(file, map(self._cells, self._in_order()))

    def _drop_spare(self) -> None:
        self._said = ""
        self._as_left.pop(self._spare, None)
        with suppress(OSError):  # it may be open too, and holds nothing that the file does not
            self._spare.unlink(missing_ok=True)

    def _wait(self, obstacle: str) -> None:
        self._say(f"{obstacle} {_CURE} The runner is waiting for that.")
        time.sleep(RETRY_SECONDS)

    def _say(self, message: str) -> None:
        if message != self._said:
            self._said = message
            with announcing(), suppress(OSError):  # the log may be on the same full disk
                announce(message)

    def _header(self) -> list[object]:
        return [RUN, *self._names, ERROR, *self._outputs, SECONDS]

    def _in_order(self) -> list[Entry]:
        return [self.entries[run] for run in sorted(self.entries)]

    def _values(self, entry: Entry) -> list[float]:
        return [entry.outputs.get(name, math.nan) for name in self._outputs]

    def _cells(self, entry: Entry) -> list[object]:
        outputs = ["" if math.isnan(value) else value for value in self._values(entry)]
        return [entry.run, *self._rows[entry.run - 1], entry.error, *outputs, f"{entry.seconds:.3f}"]


def _write_lines(file: TextIO, lines: Iterable[list[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(guarded, cells) for cells in lines)


def _size_and_time(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
