"""The runner's file: plain CSV, with a line added as each run ends.

Its columns are ``run``, the inputs, ``run_error``, the outputs and ``run_seconds``. The last is never empty, so a
line that a crash cut short is known by its lack.
"""

import csv
import io
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pyglmsens.core.errors import InputError
from pyglmsens.core.output import written_whole
from pyglmsens.data.export import guarded, unguarded

RUN, ERROR, SECONDS = "run", "run_error", "run_seconds"


@dataclass(frozen=True)
class Entry:
    run: int  # the row of the design, from 1
    outputs: dict[str, float]
    error: str
    seconds: float


def _same(stored: str, value: object) -> bool:
    try:
        # A spreadsheet that saves the file keeps only some of the digits.
        return unguarded(stored) == str(value) or abs(float(stored) - float(str(value))) <= 1e-9 * abs(float(stored))
    except ValueError:
        return False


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
        # A power cut can leave zeros, and a kill half a character, at the very end.
        text = self._path.read_bytes().rstrip(b"\0").decode("utf-8-sig", errors="replace")
        header, *lines = [line for line in csv.reader(io.StringIO(text, newline="")) if line] or [[]]
        header, known = [unguarded(name) for name in header], [RUN, *self._names, ERROR]
        if header[: len(known)] != known or header[-1] != SECONDS:
            raise self._refusal("its columns differ")
        self.outputs = header[len(known) : -1]
        if lines and not text.endswith("\n") and (len(lines[-1]) < len(header) or not lines[-1][-1]):
            lines.pop()
        for line in lines:
            try:
                values = dict(zip(self.outputs, (float(cell or "nan") for cell in line[len(known) : -1]), strict=True))
                entry = Entry(int(line[0]), values, line[len(known) - 1], float(line[-1]))
            except (ValueError, IndexError) as error:
                raise InputError(
                    f"{self._path} is damaged at run '{line[0][:20]}'. Mend or delete that line."
                ) from error
            if not 1 <= entry.run <= len(self._rows):
                raise self._refusal(f"it holds run {entry.run}, and the design has {len(self._rows)}")
            if not all(map(_same, line[1:], self._rows[entry.run - 1])):
                raise self._refusal(f"run {entry.run} has other inputs")
            self.entries[entry.run] = entry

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


def split_journal(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]] | None:
    """If the runner made this table, return its whole runs in order and labelled by number, and its inputs."""
    names = list(table.columns)
    if names[0] != RUN or ERROR not in names or SECONDS not in names:
        return None
    whole = table[table[SECONDS].notna()].infer_objects().drop_duplicates(RUN, keep="last").sort_values(RUN)
    return whole.set_axis(pd.Index(whole[RUN].astype(int), name=RUN)), names[1 : names.index(ERROR)]
