"""Writing and resuming the runner's file, whose format ``tables.journal`` describes."""

import csv
import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.output import written_whole
from pyglmsens.base.words import listed
from pyglmsens.problem.columns import as_numbers
from pyglmsens.tables.export import guarded
from pyglmsens.tables.files import table_from_text
from pyglmsens.tables.journal import ERROR, RUN, SECONDS
from pyglmsens.tables.numbers import MISSING


@dataclass(frozen=True)
class Entry:
    run: int  # the row of the design, from 1
    outputs: dict[str, float]
    error: str
    seconds: float


def _same(stored: object, value: object) -> bool:
    try:
        # A spreadsheet that saves the file keeps only some of the digits.
        return math.isclose(float(str(stored)), float(str(value)), rel_tol=1e-8) or str(stored) == str(value)
    except ValueError:
        return str(stored).casefold() == str(value).strip().casefold() or (pd.isna(stored) and str(value) in MISSING)


class Journal:
    def __init__(self, path: Path, design: pd.DataFrame) -> None:
        self._path, self._names = path, list(design.columns)
        self._rows = list(design.itertuples(index=False, name=None))
        self.outputs: list[str] = []
        self.entries: dict[int, Entry] = {}
        if path.exists() and path.stat().st_size:
            self._read()

    def _refusal(self, cause: str) -> InputError:
        return InputError(f"{self._path} was not made from this design: {cause}. It is untouched; choose another file.")

    def _read(self) -> None:
        # A kill can leave half a character at the very end.
        text = self._path.read_bytes().decode("utf-8", errors="replace")
        try:
            table = table_from_text(text, header_line=1)
        except (InputError, csv.Error) as error:
            raise InputError(f"{self._path} cannot be resumed, and is untouched. {error}") from error
        header, known = list(table.columns), [RUN, *(name.strip() for name in self._names), ERROR]
        if header[: len(known)] != known or header[-1] != SECONDS:
            raise self._refusal(f"its columns are not {RUN}, the inputs, {ERROR}, the outputs and {SECONDS}")
        if len(cut := table.index[table[SECONDS].isna()]) > 1:
            raise InputError(
                f"{self._path} has no {SECONDS} on lines {listed(cut)}. Fill it in, or delete those lines."
            )
        self.outputs, table = header[len(known) : -1], table.drop(cut)
        numbers = [
            as_numbers(table[name], f"{self._path}, '{name}'").tolist() for name in (RUN, SECONDS, *self.outputs)
        ]
        for cells, (run, seconds, *values) in zip(
            table[known[1:]].to_numpy(object), zip(*numbers, strict=True), strict=True
        ):
            if run not in range(1, len(self._rows) + 1):
                raise self._refusal(f"it holds run {run:g}, and the design has {len(self._rows)}")
            if not all(map(_same, cells, self._rows[int(run) - 1])):
                raise self._refusal(f"run {run:g} has other inputs")
            error_text = "" if pd.isna(cells[-1]) else str(cells[-1])
            self.entries[int(run)] = Entry(int(run), dict(zip(self.outputs, values, strict=True)), error_text, seconds)

    def _cells(self, entry: Entry) -> list[object]:
        outputs = [value if value == value else "" for value in (entry.outputs.get(name, "") for name in self.outputs)]
        return [entry.run, *map(guarded, self._rows[entry.run - 1]), entry.error, *outputs, f"{entry.seconds:.3f}"]

    def rewrite(self) -> None:
        """Replace the file, in one step, by one with every run once and in order."""
        with written_whole(self._path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(map(guarded, [RUN, *self._names, ERROR, *self.outputs, SECONDS]))
            writer.writerows(self._cells(self.entries[run]) for run in sorted(self.entries))

    def add(self, entry: Entry) -> None:
        if entry.error and (earlier := self.entries.get(entry.run)):
            # A retry that fails must not take away what the first try gave.
            found = {name: value for name, value in entry.outputs.items() if value == value}
            entry = replace(entry, outputs=earlier.outputs | found)
        self.entries[entry.run] = entry
        if new := [name for name in entry.outputs if name not in self.outputs]:
            self.outputs += new
            self.rewrite()
            return
        with self._path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(self._cells(entry))
            file.flush()
            os.fsync(file.fileno())

    def table(self) -> pd.DataFrame:
        entries = [self.entries[run] for run in sorted(self.entries)]
        rows = [
            [
                e.run,
                *self._rows[e.run - 1],
                e.error or None,
                *(e.outputs.get(name, float("nan")) for name in self.outputs),
                e.seconds,
            ]
            for e in entries
        ]
        table = pd.DataFrame(rows, columns=[RUN, *self._names, ERROR, *self.outputs, SECONDS])
        table.attrs["source"] = str(self._path.resolve())
        return table
