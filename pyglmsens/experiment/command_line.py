"""The words of a :class:`Command`: splitting them, finding the program, and keeping values from becoming code."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.base.output import FilePath
from pyglmsens.experiment.placeholders import PLACEHOLDER, checked_names

_SHELL_OPERATORS = frozenset(("|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1", "&>"))
# No program writes one of these, so all runs can share it where it lies.
_SCRIPT_SUFFIXES = frozenset((".py", ".r", ".sh", ".jl", ".m", ".pl", ".rb", ".js", ".lua", ".awk", ".jar", ".ps1"))
_CODE_FOLLOWS = re.compile(r"-[a-z]*c|-e|--eval|-batch|-command|/c", re.IGNORECASE)
_READS_ALL_AS_CODE = re.compile(r".*\.(bat|cmd)|(cmd|powershell|pwsh|ssh)(\.exe)?", re.IGNORECASE)
_CHARACTERS_SEARCHED = 1_000_000
_PLAIN_VALUE = r"[\w.+-]+"


class CommandLine:
    def __init__(self, command: str | Sequence[FilePath], templates: Collection[Path]) -> None:
        given = _split(command) if isinstance(command, str) else [os.fspath(word) for word in command]
        if not given:
            raise InputError("The command is empty. Name a program, as in: solver deck.inp")
        self._program = given[0]
        self.words: list[str] = []
        self._shared_files: list[Path] = []  # those that the command names, and that no run gets a copy of
        for position, word in enumerate(given):
            copies = [path.name for path in templates if path.name == os.path.normpath(word) or path == _absolute(word)]
            if copies:
                self.words.append(os.path.join(os.curdir, copies[0]) if position == 0 else copies[0])
                continue
            is_program_path = position == 0 and bool(os.path.dirname(word))
            is_script = position > 0 and Path(word).suffix.lower() in _SCRIPT_SUFFIXES and os.path.isfile(word)
            self.words.append(str(_absolute(word)) if is_program_path or is_script else word)
            if os.path.isfile(word):
                self._shared_files.append(Path(word))
        is_template = os.path.dirname(self.words[0]) == os.curdir
        self._is_made_for_each_run = is_template or bool(PLACEHOLDER.search(self._program))

    def check(self, design: pd.DataFrame, *, runs_here: bool) -> set[str]:
        """Return the inputs that the command names."""
        used = set()
        all_is_code = _READS_ALL_AS_CODE.fullmatch(Path(shutil.which(self.words[0]) or self.words[0]).name)
        for before, word in zip(["", *self.words], self.words, strict=False):
            names = checked_names(word, "The command", design)
            is_code = _CODE_FOLLOWS.fullmatch(before) and not PLACEHOLDER.fullmatch(word)
            if all_is_code or is_code:
                _require_plain_values(design[sorted(names)])
            used |= names
        if runs_here and not self._is_made_for_each_run and not shutil.which(self.words[0]):
            raise InputError(f"There is no program '{self._program}'. {self._how_to_find_it()}")
        for path in self._shared_files:
            _require_no_placeholders(path, design)
        return used

    def _how_to_find_it(self) -> str:
        if not os.path.isfile(self._program):
            return "Put it on PATH, or give its path."
        if os.access(self._program, os.X_OK):
            return f"For the one in this folder, write ./{self._program}"
        return "That file is not executable. Put its interpreter before it, or make it executable."


def _absolute(word: str) -> Path:
    return Path(word).absolute()


def _split(command: str) -> list[str]:
    """Split as a POSIX shell would, but keep placeholders whole, and on Windows keep backslashes."""
    placeholders = (found[0] for found in PLACEHOLDER.finditer(command))
    hidden = PLACEHOLDER.sub("\0", command)
    if os.name == "nt":
        hidden = hidden.replace("\\", "\1")
    try:
        words = shlex.split(hidden)
    except ValueError as error:
        raise InputError(f"The command cannot be split into words: {error}.") from error
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\\.""", "_", hidden).split()
    if operators := [word for word in unquoted if word in _SHELL_OPERATORS or word.startswith((">", "<"))]:
        raise InputError(
            f"The command runs without a shell, so '{operators[0]}' would only be an argument. Put the line in a "
            "script, and run that."
        )
    return [re.sub("\0", lambda _: next(placeholders), word.replace("\1", "\\")) for word in words]


def _require_no_placeholders(path: Path, design: pd.DataFrame) -> None:
    with suppress(OSError), path.open(errors="replace") as file:
        if any(inside.strip() in design for inside in PLACEHOLDER.findall(file.read(_CHARACTERS_SEARCHED))):
            raise InputError(
                f"{path} holds placeholders, which are filled only in a template. Pass "
                f"{option('templates', [str(path)], flag='template')}."
            )


def _require_plain_values(inputs: pd.DataFrame) -> None:
    for name, column in inputs.items():
        cells = column.astype(str)
        if risky := cells[~cells.str.fullmatch(_PLAIN_VALUE)].tolist():
            raise InputError(
                f"The command puts '{name}' where a shell or interpreter would read the value {risky[0]!r} as code. "
                "Pass it to a script as an argument of its own, or put it in a template."
            )
