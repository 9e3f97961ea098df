"""Compilation in a copy of the package that cannot be written to. ``sample`` needs only one small kernel."""

import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numba
import pytest

import pyglmsens as gs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets the cache folder through XDG")


@pytest.fixture
def sample(tmp_path):
    package = tmp_path / "pyglmsens"
    shutil.copytree(Path(gs.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()  # a file in the folder's place stops even root
    (tmp_path / "inputs.csv").write_text("name,distribution,parameters\na,uniform,0 1\n")

    def run():
        settings = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "home"), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-m", "pyglmsens", "sample", "inputs.csv", "-n", "3", "--seed", "1"]
        done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True, check=True)
        assert [float(cell) for cell in done.stdout.split()[1:]] == list(gs.sample({"a": (0, 1)}, 3, seed=1).a)
        return done.stderr

    return run


def test_kernels_are_cached_in_the_home_folder_until_any_of_them_changes(sample, tmp_path):
    assert "Compiling" in sample()
    assert "Compiling" not in sample()
    with (tmp_path / "pyglmsens/runtime/jit.py").open("a") as file:
        file.write("# another release\n")
    assert "Compiling" in sample()


def test_a_kernel_follows_changes_to_what_it_takes_from_other_files(sample, tmp_path):
    package = tmp_path / "pyglmsens"
    uses_jit = "from pyglmsens.runtime.jit import inlined, kernel\n"
    (package / "top.py").write_text(f"{uses_jit}from pyglmsens.step import step\n@kernel\ndef top(): return step()")
    script = [sys.executable, "-c", "from pyglmsens.top import top; print(top())"]
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for constant, factor in ((1, 1), (2, 1), (2, 3)):
        (package / "constants.py").write_text(f"SIZE = {constant}")
        (package / "step.py").write_text(
            f"{uses_jit}from pyglmsens.constants import SIZE\n@inlined\ndef step(): return {factor} * SIZE"
        )
        assert int(subprocess.check_output(script, cwd=tmp_path, env=settings)) == constant * factor


def test_a_users_function_without_a_module_still_compiles():
    import_module("pyglmsens.runtime.jit")
    scope = {}
    exec("def double(x): return 2 * x", scope)
    scope["double"].__module__ = None
    assert numba.njit(scope["double"])(2) == 4


def test_without_a_writable_home_it_still_works_and_says_how_to_cache(sample, tmp_path):
    (tmp_path / "home").touch()
    assert "NUMBA_CACHE_DIR" in sample()
