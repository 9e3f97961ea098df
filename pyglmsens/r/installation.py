"""Finding R, rpy2 and glmnet, and saying how to get what is missing."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# The wheel carries the scripts inside the package; a checkout has them beside it.
SCRIPTS = _PACKAGE / "r_scripts" if (_PACKAGE / "r_scripts").is_dir() else _PACKAGE.parent / "r_scripts"
LIBRARY_SCRIPTS = ("glmnet_cv.R", "exact_lasso.R", "other_families.R", "adaptive_lasso.R", "stable_ranking.R")

ALL_AT_ONCE = "For all three at once: conda install -c conda-forge r-glmnet rpy2."
CURES = {
    "R": "Install it from https://cran.r-project.org, and put it on PATH or set R_HOME.",
    "rpy2": "With R installed, run: pip install rpy2 (for R before 4.5: pip install 'rpy2<3.6').",
    "glmnet": "In R, run: install.packages('glmnet'). Version 4.1 or later is needed.",
}


@dataclass(frozen=True)
class Part:
    name: str
    version: str | None  # None if it was not found


def r_home() -> Path | None:
    if home := os.environ.get("R_HOME"):
        return Path(home) if Path(home).is_dir() else None
    # A conda environment's own R is the right one even if the environment was not activated.
    if (Path(sys.prefix) / "lib" / "R" / "bin" / "R").exists():
        return Path(sys.prefix) / "lib" / "R"
    if program := shutil.which("R"):
        found = subprocess.run([program, "RHOME"], capture_output=True, text=True, check=False).stdout.splitlines()
        return Path(found[-1].strip()) if found else None
    return None


def has_rpy2() -> bool:
    return util.find_spec("rpy2") is not None


def find_parts() -> list[Part]:
    """Look for each part on its own, with R in another process, so that one gap does not hide another."""
    versions = []
    if (home := r_home()) and (program := shutil.which("R", path=home / "bin")):
        ask = "writeLines(format(getRversion())); v <- packageVersion('glmnet'); if (v >= '4.1') cat(format(v))"
        command = [program, "--no-echo", "--no-restore", "-e", ask]
        versions = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    r, glmnet = [*versions, None, None][:2]
    return [Part("R", r), Part("rpy2", metadata.version("rpy2") if has_rpy2() else None), Part("glmnet", glmnet)]
