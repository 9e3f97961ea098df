"""An external program as a simulator."""

import csv
import os
import shlex
import signal
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import MOST_FILE_BYTES
from pyglmsens.base.notes import option
from pyglmsens.base.output import FilePath
from pyglmsens.experiment.command_line import CommandLine
from pyglmsens.experiment.folders import STDERR, STDOUT, Ending, RunFolders, Setup
from pyglmsens.experiment.output_files import parse_outputs
from pyglmsens.experiment.outputs import LONGEST_REASON, RunError, timed_out
from pyglmsens.experiment.placeholders import checked_names, filled, values_of

# Every byte of a template comes through, whatever its encoding and line ends.
_LOSSLESS = {"encoding": "utf-8", "errors": "surrogateescape"}


@dataclass(frozen=True)
class _Template:
    path: Path
    text: str
    mode: int


class Command:
    """An external program as a simulator, for :func:`run`.

    Each run has a folder of its own. The templates are written there, with ``{{radius}}`` replaced by that run's
    value, and the command runs there, without a shell. ``{{radius:10.4f}}`` sets the format, as in Python, and
    ``{{run}}`` is the run's number.

    Parameters
    ----------
    command : str, or a list of words
        It may hold placeholders too, and each value stays within its word. The program, and any script that it is
        given, are looked for from the current folder. Other relative paths start in the run's folder.
    templates : path or list of paths, optional
        Files to put in each run's folder, under their own names.
    outputs : path, optional
        The file that the program writes in that folder: a JSON object, a table of one row, or one number. By default
        its standard output is read as one.

    Examples
    --------
    >>> import sys
    >>> import pyglmsens as gs
    >>> square = gs.Command([sys.executable, "-c", "print('area'); print({{side}} ** 2)"])
    >>> gs.run(square, gs.sample({"side": [1, 2, 3]}, 3, seed=1), "runs.csv", timeout=60).area.tolist()
    [1.0, 4.0, 9.0]
    """

    def __init__(
        self,
        command: str | Sequence[FilePath],
        *,
        templates: FilePath | Sequence[FilePath] | None = None,
        outputs: FilePath | None = None,
    ) -> None:
        paths = [templates] if isinstance(templates, str | os.PathLike) else templates or []
        self._templates = [_read_template(Path(path)) for path in paths]
        self._outputs = None if outputs is None else PurePath(outputs)
        if self._outputs and (self._outputs.anchor or ".." in self._outputs.parts):
            raise InputError(f"{option('outputs', str(outputs))} must lie in the run's folder, or runs would share it.")
        own = [template.path.name for template in self._templates]
        for name in own:
            if own.count(name) > 1 or name in (STDOUT, STDERR, str(self._outputs)):
                raise InputError(f"Two files in a run's folder would be called {name}. Rename the template.")
        self._line = CommandLine(command, self.files)

    def __repr__(self) -> str:
        return f"Command({shlex.join(self._line.words)!r})"

    def __call__(self, row: pd.Series | Mapping[str, object]) -> object:
        """Try one run, in a folder that is then removed. If it fails, an error gives the reason.

        Parameters
        ----------
        row : Series or mapping
            A value for each placeholder.

        Returns
        -------
        dict or number
            The outputs, as the program wrote them.

        Examples
        --------
        >>> import sys
        >>> import pyglmsens as gs
        >>> gs.Command([sys.executable, "-c", "print('area'); print({{side}} ** 2)"])({"side": 3})
        {'area': 9.0}
        """
        row = pd.Series(row, dtype=object, name=getattr(row, "name", None) or 1)
        self.check(row.to_frame().T)
        with tempfile.TemporaryDirectory() as scratch:
            folders = RunFolders(Path(scratch))
            return self.result(folders.folder(1), folders.execute(1, self.setup(row), None, {}))

    @property
    def files(self) -> list[Path]:
        return [template.path for template in self._templates]

    def check(self, design: pd.DataFrame, *, runs_here: bool = True) -> list[str]:
        """Refuse what would make the runs fail. Return the inputs that never reach the program."""
        used = self._line.check(design, runs_here=runs_here)
        for template in self._templates:
            used |= checked_names(template.text, template.path.name, design)
        return [name for name in design.columns if name not in used]

    def setup(self, row: pd.Series) -> Setup:
        """Return the command and the files of one run."""
        values = values_of(row)
        files = {one.path.name: (filled(one.text, values).encode(**_LOSSLESS), one.mode) for one in self._templates}
        return Setup([filled(word, values) for word in self._line.words], files)

    def result(self, folder: Path, ending: Ending) -> object:
        """Return the outputs of a run that has ended, or raise with the reason and the end of its log."""
        if reason := _failure(ending):
            raise RunError(_with_log(reason, folder, STDERR, STDOUT))
        path = folder / (self._outputs or STDOUT)
        if not path.is_file():
            raise RunError(_with_log(f"The program wrote no {self._outputs}", folder, STDERR, STDOUT))
        if path.stat().st_size > MOST_FILE_BYTES:
            raise RunError(f"{path.name} is too large to be one row of outputs")
        text = path.read_bytes().decode("utf-8-sig", errors="replace")
        if not text.strip():
            reason = f"{path.name} is empty" if self._outputs else "The program printed nothing"
            raise RunError(_with_log(reason, folder, STDERR))
        try:
            return parse_outputs(text, path)
        except (ValueError, csv.Error) as error:
            reason = f"{path.name} is not a JSON object or a table of one row ({error})"
            raise RunError(_with_log(reason, folder, STDERR, str(self._outputs or STDOUT))) from error


def _read_template(path: Path) -> _Template:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the template {path}: {error.strerror or error}.") from error
    if content.startswith((b"\xff\xfe", b"\xfe\xff")) and b"{\0{" in content:
        raise InputError(f"The template {path} is saved as UTF-16, which hides its placeholders. Save it as UTF-8.")
    return _Template(path.absolute(), content.decode(**_LOSSLESS), path.stat().st_mode)


def _failure(ending: Ending) -> str | None:
    if ending.not_started:
        return f"The program could not be started: {ending.not_started}"
    if ending.timeout:
        return timed_out(ending.timeout)
    if ending.status < 0:
        with suppress(ValueError):
            return f"Killed by {signal.Signals(-ending.status).name}"
    return f"Exit status {ending.status}" if ending.status else None


def _with_log(reason: str, folder: Path, *logs: str) -> str:
    """Add the end of the first log that has something to say."""
    room = LONGEST_REASON - len(reason) - len(": ")
    for log in logs:
        with suppress(OSError), (folder / log).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 4 * LONGEST_REASON))
            if room > 0 and (end := " ".join(file.read().decode(errors="replace").split())):
                return f"{reason}: {end[-room:]}"
    return reason
