"""Examples in docstrings run in an empty folder, and those that need R are marked as tests are."""

import os
import shutil
from functools import cache
from importlib.util import find_spec

import matplotlib as mpl
import pytest
from matplotlib import pyplot

mpl.use("Agg")


@cache
def r_is_installed():
    return bool(find_spec("rpy2") and (shutil.which("R") or os.environ.get("R_HOME")))


def pytest_collection_modifyitems(items):
    for item in items:
        if isinstance(item, pytest.DoctestItem) and "# needs R" in item.dtest.docstring:
            item.add_marker(pytest.mark.live_r)


def pytest_runtest_setup(item):
    if item.get_closest_marker("live_r") and not r_is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("R and rpy2 are not installed")


@pytest.fixture(autouse=True)
def _example_folder(request, tmp_path_factory, monkeypatch):
    is_example = isinstance(request.node, pytest.DoctestItem)
    if is_example:
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))
    yield
    if is_example:
        pyplot.close("all")
