"""Finding R, rpy2 and glmnet, and saying how to get what is missing."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# The wheel carries the scripts inside the package; a checkout has them beside it.
SCRIPTS = _PACKAGE / "r_scripts" if (_PACKAGE / "r_scripts").is_dir() else _PACKAGE.parent / "r_scripts"
# These only define functions. The one that is left out is a command.
LIBRARY_SCRIPTS = tuple(sorted(path.name for path in SCRIPTS.glob("*.R") if path.name != "rank_inputs.R"))

ALL_AT_ONCE = "For all three at once: conda install -c conda-forge r-glmnet rpy2."
CURES = {
    "R": "Install it from https://cran.r-project.org, and put it on PATH or set R_HOME.",
    # Single quotes mean nothing to cmd.exe, which would read the rest as a redirection.
    "rpy2": 'With R installed, run: pip install rpy2 (for R before 4.5: pip install "rpy2<3.6").',
    "glmnet": "In R, run: install.packages('glmnet'). Version 4.1 or later is needed.",
}

# Each answer is labelled, because a user's .Rprofile may print too.
_ASK_VERSIONS = r"""
cat("\npyglmsens found R", format(getRversion()), "\n")
version <- utils::packageVersion("glmnet")
if (version >= "4.1") cat("pyglmsens found glmnet", format(version), "\n")
"""
_ANSWER = re.compile(r"pyglmsens found (\w+) (\S+)")
_REGISTRY_KEY = r"Software\R-core\R"


@dataclass(frozen=True)
class Part:
    name: str
    version: str | None  # None if it was not found


def r_home() -> Path | None:
    if home := os.environ.get("R_HOME"):
        return Path(home) if Path(home).is_dir() else None
    # A conda environment's own R is the right one even if the environment was not activated.
    in_environment = Path(sys.prefix) / "lib" / "R"
    if shutil.which("R", path=in_environment / "bin"):
        return in_environment
    if program := shutil.which("R"):
        lines = _printed([program, "RHOME"]).splitlines()
        return Path(lines[-1].strip()) if lines else None
    return _home_in_registry()


def _home_in_registry() -> Path | None:
    """R's installer for Windows leaves PATH alone, and records its folder here."""
    if sys.platform == "win32":
        import winreg

        for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
            with suppress(OSError), winreg.OpenKey(hive, _REGISTRY_KEY) as key:
                home = Path(winreg.QueryValueEx(key, "InstallPath")[0])
                if home.is_dir():
                    return home
    return None


def _printed(command: list[str], typed: str = "") -> str:
    return subprocess.run(command, input=typed, capture_output=True, text=True, errors="replace", check=False).stdout


def has_rpy2() -> bool:
    return util.find_spec("rpy2") is not None


def find_parts() -> list[Part]:
    """Look for each part on its own, with R in another process, so that one gap does not hide another."""
    versions = {}
    if (home := r_home()) and (program := shutil.which("R", path=home / "bin")):
        # On Windows, R hands its arguments to cmd.exe, so the code goes to standard input.
        printed = _printed([program, "--no-echo", "--no-restore", "--no-save"], typed=_ASK_VERSIONS)
        versions = dict(_ANSWER.findall(printed))
    if has_rpy2():
        versions["rpy2"] = metadata.version("rpy2")
    return [Part(name, versions.get(name)) for name in CURES]
