import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def runs():
    """Sixty rows of eight inputs, with y = 2 x1 - x2 + noise."""
    random = np.random.RandomState(5)
    X = pd.DataFrame(random.normal(size=(60, 8)), columns=[f"x{j}" for j in range(1, 9)])
    return X, (2 * X.x1 - X.x2 + 0.3 * random.normal(size=60)).rename("y")
