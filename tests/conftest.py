import os
import shutil
from functools import cache
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@cache
def r_is_installed():
    return bool(find_spec("rpy2") and (shutil.which("R") or os.environ.get("R_HOME")))


def pytest_runtest_setup(item):
    if item.get_closest_marker("live_r") and not r_is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("R and rpy2 are not installed")


@pytest.fixture
def runs():
    """Sixty rows of eight inputs, with y = 2 x1 - x2 + noise."""
    random = np.random.RandomState(5)
    X = pd.DataFrame(random.normal(size=(60, 8)), columns=[f"x{j}" for j in range(1, 9)])
    return X, (2 * X.x1 - X.x2 + 0.3 * random.normal(size=60)).rename("y")
